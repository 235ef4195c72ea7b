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

/// A layer's weights and bias as a cure has fitted them, in float. The weights are multiples of the scales.
struct FittedLayer {
    Tensor weight;
    QuantPtr quant;
    /// Empty only for an op that cannot have one.
    Tensor bias;
    /// The same layer in 4 bits, where a cure may ask for that.
    std::shared_ptr<const FittedLayer> narrow = nullptr;
};
using FittedLayers = std::map<NodeId, FittedLayer>;

struct WeightEncodings {
    Encoding usual;
    /// Only if a cure asks for 4-bit weights somewhere.
    std::optional<Encoding> narrow = std::nullopt;

    bool operator==(const WeightEncodings&) const = default;
};

/// The scales that a layer's trained weights get.
QuantPtr weightQuantOf(const Graph& graph, const Node& layer, const Annotations& annotations, const Encoding& encoding);

/// Rounds each weight to the nearest code, unless its layer is fitted. A bias gets the scale of its layer's
/// accumulator.
QuantizedWeights quantizeWeights(const Graph& graph, const Annotations& annotations, const WeightEncodings& encodings,
                                 const FittedLayers& fitted = {});

} // namespace dg
