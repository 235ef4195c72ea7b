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

    /// `index` is its place in the set.
    Measurement measure(const Sample& sample, size_t index, const Job& job) const;

private:
    const Compilation& m_compilation;
    RunnableStep m_float, m_qdq, m_program;
    /// Of the layers that all three have.
    Holders m_inFloat, m_inQdq, m_inProgram;
    size_t m_allDetailedUpTo = 0;
};

} // namespace dg
