#pragma once

#include "engine/accuracy/answer.h"
#include "engine/accuracy/output_error.h"
#include "engine/pipeline/compilation.h"

// The question "is it right?".
namespace dg {

/// Answers "is it right?" from the outputs of the float model and of the exported program. It is no when results are
/// lost, not merely noisy. Calibration samples can show a no, but only other samples a yes.
class RightnessCheck {
public:
    /// `minSqnrDb` is the user's gate, which replaces our thresholds.
    RightnessCheck(const Compilation& compilation, std::optional<double> minSqnrDb);

    /// The program's outputs are real values, not codes.
    void add(const Tensors& inputs, const Tensors& inFloat, const Tensors& inProgram);
    /// Whether more samples would hardly change the answer.
    bool isSettled() const;
    /// For a no, this runs the layers of a few samples to find the one to blame.
    Answer answer(const Job& job = {}) const;

private:
    struct Evidence {
        std::vector<OutputError> outputs;
        size_t samples = 0;
    };

    Answer nanAnswer(const Job& job) const;

    const Compilation& m_compilation;
    std::optional<double> m_minSqnrDb;
    Evidence m_all, m_unseen;
    std::vector<Tensors> m_firstSamples;
    /// The first sample that gave NaN, and at which output.
    std::optional<std::pair<Tensors, size_t>> m_nan;
    bool m_floatGivesNan = false;
};

/// On the evaluation samples, or else the calibration samples: as few as settle it, or all of them for a gate. Where
/// nothing can be run the answer is unknown, with the reason.
Answer checkRightness(const Compilation& compilation, std::optional<double> minSqnrDb = std::nullopt,
                      const Job& job = {});

} // namespace dg
