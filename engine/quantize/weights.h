#pragma once

#include "engine/quantize/annotate.h"

// Weights and biases as integer codes.
namespace dg {

struct QuantizedTensor {
    Tensor codes;
    QuantPtr quant;
};

struct QuantizedLayer {
    /// The bias is empty if the layer has none.
    QuantizedTensor weight, bias;
};

/// For each weighted op of the annotated graph that is quantized.
using QuantizedWeights = std::map<NodeId, QuantizedLayer>;

/// Rounds each weight to the nearest code. A bias gets the scale of its layer's accumulator.
QuantizedWeights quantizeWeights(const Graph& graph, const Annotations& annotations, const Encoding& encoding);

} // namespace dg
