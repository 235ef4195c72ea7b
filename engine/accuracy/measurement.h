#pragma once

#include "engine/accuracy/accuracy.h"
#include "engine/accuracy/trace.h"

// One sample of an evaluation.
namespace dg {

/// What one sample showed.
struct Measurement {
    SampleOutputs values;
    /// Whether it has each layer's histograms, and its own error, which takes a fourth run.
    bool isDetailed = false;
    Tensors returned;
    std::vector<ThreeWayError> outputs;
    std::map<OriginId, LayerAccuracy> layers;
};

/// Runs the float model, the Q/DQ graph and the program in step, and drops each layer once it is compared.
class SampleMeter {
public:
    explicit SampleMeter(const Compilation& compilation);

    /// `index` is its place in the set. Threads may share it, unless the model has state.
    Measurement measure(const Sample& sample, size_t index, const Job& job);

private:
    const Compilation& m_compilation;
    RunnableStep m_float, m_qdq, m_program;
    CarriedState m_floatState{*m_float.state.graph}, m_qdqState{*m_qdq.state.graph},
        m_programState{*m_program.state.graph};
    /// Of the layers that all three have.
    Holders m_inFloat, m_inQdq, m_inProgram;
    size_t m_allDetailedUpTo = 0;
};

} // namespace dg
