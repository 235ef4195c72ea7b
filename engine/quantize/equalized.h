#pragma once

#include "engine/ops/edge/edge.h"

// The nodes that equalization adds to keep the float result, and that quantization then makes needless.
namespace dg {

/// Whether the node gives an output its true values back. Its DQ will do that, with a scale for each channel.
inline bool restoresChannels(const Graph& graph, const Node& node) {
    return node.is(edge::kMul) && node.input(0).index == 0 && graph.producer(node.input(1)).is(kConstant) &&
           graph.producer(node.input(0)).sourceTensor.channelFactors && !node.sourceTensor.channelFactors;
}

/// Whether the node is the upper bound of a clamp, scaled for each channel. The codes end at the lowest of those.
inline bool boundsChannels(const Graph& graph, const Node& node) {
    return node.is(edge::kMinimum) && node.sourceTensor.channelFactors && graph.producer(node.input(1)).is(kConstant);
}

} // namespace dg
