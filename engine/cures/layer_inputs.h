#pragma once

#include "engine/cures/channel_links.h"

// What a layer's weights are multiplied with, at some of its positions in each sample.
namespace dg::cures {

class LayerInputs {
public:
    /// Not for a transposed convolution.
    LayerInputs(const Graph& graph, const Node& layer, int64_t samples);

    /// Threads may add different samples at once.
    void add(int64_t sample, const Tensor& exact, const Tensor& rounded, const std::vector<bool>& attended);

    /// For each group of the layer, a matrix with a row for each weight of a channel, and a column for each position.
    /// The first are the quantized run's values, and the second how far those fall short of the float run's.
    Tensors rounded, shortfall;

private:
    /// For each tap and each of a sample's chosen positions, where its first channel is; or -1 in the padding.
    Ints offsetsIn(int64_t sample, const std::vector<bool>& attended) const;

    const Node& m_layer;
    WeightLayout m_layout;
    Shape m_input, m_kernel;
    int64_t m_positions, m_perSample;
};

} // namespace dg::cures
