#pragma once

#include "engine/accuracy/output_error.h"
#include "engine/pipeline/compilation.h"

// A few calibration samples that programs are compared on, with the float model's outputs.
namespace dg {

struct JurySettings {
    size_t mostSamples = 32;
    /// Other calibration samples make up for what the held-out ones lack of this.
    size_t leastSamples = 0;
    /// Leaves out the mean of a row of class scores, which a softmax does not see.
    bool centresScores = true;
};

/// It takes every fourth sample, which the cure `auto` holds out. Any thread may use it.
class Jury {
public:
    Jury(const Compilation& plain, const JurySettings& settings, const Job& job);

    /// With no cures yet.
    const CureChoice& choice() const { return m_choice; }
    size_t samples() const { return m_inputs.size(); }
    /// Of the worst output, or of the worst of its parts.
    double decibelsOf(const Compilation& compilation, const Job& job) const;

private:
    bool isMoment(const BadPart& part) const;
    bool isFull() const;
    bool holdOut(const std::vector<Tensors>& first);
    std::vector<Tensors> outputsOf(const State& state, const Job& job) const;

    GraphPtr m_model;
    JurySettings m_settings;
    bool m_isStateful, m_runsInTurn;
    std::shared_ptr<DecodedImages> m_decoded = std::make_shared<DecodedImages>();
    std::vector<Tensors> m_inputs, m_expected;
    CureChoice m_choice;
};

} // namespace dg
