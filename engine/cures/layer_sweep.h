#pragma once

#include "engine/data/samples.h"
#include "engine/quantize/weights.h"
#include "engine/support/job.h"

// Takes many samples through a graph together, from layer to layer, both in float and as it will be quantized.
namespace dg::cures {

class LayerSweep {
public:
    /// Takes as many samples as fit its memory. `fitted` grows meanwhile: a layer runs with the weights that it has
    /// there.
    LayerSweep(const Graph& graph, const Annotations& annotations, const FittedLayers& fitted, SampleStream& samples);

    int64_t sampleCount() const { return std::ssize(m_runs); }

    /// Runs every sample up to the layer, and calls `look` with that layer's input in each of the two runs. The calls
    /// come from several threads.
    using Look = std::function<void(int64_t sample, const Tensor& exact, const Tensor& rounded,
                                    const std::vector<bool>& attended)>;
    void advanceTo(const Node& layer, const Job& job, const Look& look);

private:
    /// One sample's live results, by node. Those of the quantized run are codes wherever they have a scale.
    struct Run {
        std::map<NodeId, Tensors> exact, rounded;
        /// Which tokens are no padding, once attention has shown that some are.
        std::vector<bool> attended;
    };

    Tensor exactOperand(const Run& run, Value value) const;
    Tensor roundedOperand(const Run& run, const Node& node, size_t operand) const;
    void step(Run& run, const Node& node) const;
    void store(Run& run, const Node& node, Tensors exact, Tensors rounded) const;
    int64_t peakBytes() const;

    const Graph& m_graph;
    const Annotations& m_annotations;
    const FittedLayers& m_fitted;
    /// For each node, the last one that reads any of its results.
    std::vector<NodeId> m_lastUser;
    std::vector<Run> m_runs;
    NodeId m_next = 0;
};

} // namespace dg::cures
