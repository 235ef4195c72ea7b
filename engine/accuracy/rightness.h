#pragma once

#include "engine/accuracy/answer.h"
#include "engine/accuracy/goal.h"
#include "engine/accuracy/output_error.h"
#include "engine/pipeline/compilation.h"

// The question "is it right?".
namespace dg {

/// The answer, with the figures that a goal is held against.
struct Rightness {
    Answer answer;
    size_t samples = 0;
    /// Of the worst output, or the worst of its parts.
    double sqnrDb = 0;
    /// Only where the goal is about that.
    std::optional<TopOneDrop> topOne = std::nullopt;
};

/// Answers "is it right?" from the outputs of the float model and of the exported program. It is no when results are
/// lost, not merely noisy. Calibration samples can show a no, but only other samples a yes.
class RightnessCheck {
public:
    /// Rejects a goal for top-1 accuracy unless the first output scores classes.
    RightnessCheck(const Compilation& compilation, const AccuracyGoal& goal);

    /// The program's outputs are real values, not codes.
    void add(const Tensors& inputs, const Tensors& inFloat, const Tensors& inProgram, const Ints& labels = {});
    /// Whether more samples would hardly change the answer.
    bool isSettled() const;
    /// For a no, this runs the layers of a few samples to find the one to blame.
    Answer answer(const Job& job = {}) const;
    Rightness withFigures(const Job& job) const;

private:
    struct Evidence {
        std::vector<OutputError> outputs;
        size_t samples = 0;
    };

    Answer nanAnswer(const Job& job) const;

    const Compilation& m_compilation;
    AccuracyGoal m_goal;
    Evidence m_all, m_unseen;
    std::vector<Tensors> m_firstSamples;
    /// The first sample that gave NaN, and at which output.
    std::optional<std::pair<Tensors, size_t>> m_nan;
    bool m_floatGivesNan = false;
};

/// On the evaluation samples, or else the calibration samples: as few as settle it, or all of them for a gate. Where
/// nothing can be run the answer is unknown, with the reason.
Answer checkRightness(const Compilation& compilation, const AccuracyGoal& goal = {}, const Job& job = {});
/// On the samples that `checkRightness` tries first. It rejects those that cannot be read.
Rightness measureRightness(const Compilation& compilation, const AccuracyGoal& goal, const Job& job);

/// The recipe's evaluation samples; or else its calibration samples, or those of them that it holds out; or else the
/// model's example input.
DataSet evaluationSetOf(const Compilation& compilation);
/// Whether the labels that the stream has from its subfolders, if any, can be the model's classes.
bool foldersAreClasses(const SampleStream& stream, const Graph& model);

} // namespace dg
