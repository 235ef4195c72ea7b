#include "engine/quantize/weights.h"

#include "engine/kernels/quantize.h"
#include "engine/kernels/rows.h"
#include "engine/ops/edge/edge.h"

#include <cmath>

namespace dg {
namespace {

Floats largestMagnitudes(const Tensor& weight, int64_t keptAxis) {
    Ints axes = kernels::identityOrder(weight.type().rank());
    std::erase(axes, keptAxis);
    const Type result{DType::F32, kernels::reducedShape(weight.shape(), axes, /*keepAxes=*/false)};
    const auto largest = [](auto row) {
        // The bits of a magnitude order as it does, and integer maxima vectorize.
        uint32_t bits = 0;
        for (const float value : row) bits = std::max(bits, std::bit_cast<uint32_t>(std::fabs(value)));
        return std::bit_cast<float>(bits);
    };
    return kernels::reduce<float>(weight, axes, result, largest).doubles();
}

Quant weightQuant(const Tensor& weight, int64_t axis, const Encoding& encoding) {
    Quant quant{encoding.dtype, {}, {}, axis, encoding.min, encoding.max};
    for (const double magnitude : largestMagnitudes(weight, axis)) {
        if (!std::isfinite(magnitude)) reject("its weights hold NaN or infinity");
        quant.scales.push_back(magnitude == 0 ? 0 : encoding.fit({0, static_cast<float>(magnitude)}).scale());
    }
    // A channel that has all but died needs no finer steps than this, and its bias would not fit them.
    const float largest = std::ranges::max(quant.scales);
    const float least = largest == 0 ? encoding.fallbackScale : std::min(encoding.fallbackScale, largest / 64);
    for (float& scale : quant.scales) scale = std::max(scale, least);
    quant.zeroPoints.resize(quant.scales.size());
    return quant;
}

/// A bias is stored at the input's scale times the weight's. Tiny weights would make it overflow, so their scale is
/// raised.
void makeRoomForBias(Quant& weight, const Tensor& bias, float inputScale) {
    constexpr double kLargestCode = 0x1p30;
    const Floats values = bias.doubles();
    for (size_t channel = 0; channel < values.size(); ++channel) {
        float& scale = weight.scales[weight.perChannel() ? channel : 0];
        scale = std::max(scale, static_cast<float>(std::fabs(values[channel]) / kLargestCode / inputScale));
    }
}

Tensor constantAt(const Graph& graph, const Node& layer, size_t operand) {
    return layer.input(operand) ? graph.producer(layer.input(operand)).attrs.tensor("value") : Tensor();
}

float inputScaleOf(const Node& layer, const Annotations& annotations) {
    return annotations.groups[annotations.plans[layer.id].operands[edge::weightedOperands(layer).input]].quant->scale();
}

int64_t scaleAxisOf(const Graph& graph, const Node& layer, const Annotations& annotations) {
    const auto at = edge::weightedOperands(layer);
    const bool hasChannels = graph.type(layer.input(at.weight)).size(at.channelAxis) == at.channels;
    return annotations.plans[layer.id].pattern.perChannel && hasChannels ? at.channelAxis : Quant::kPerTensor;
}

/// `fitted` may be null.
QuantizedLayer quantizeLayer(const Graph& graph, const Node& layer, const Annotations& annotations,
                             const Encoding& encoding, const FittedLayer* fitted) {
    const auto at = edge::weightedOperands(layer);
    // A cure of this one layer may have asked for other scales than it was fitted to.
    if (fitted && fitted->quant->axis != scaleAxisOf(graph, layer, annotations)) fitted = nullptr;
    const Tensor weight = fitted ? fitted->weight : constantAt(graph, layer, at.weight);
    const Tensor bias = fitted ? fitted->bias : constantAt(graph, layer, at.bias);
    Quant quant = fitted ? *fitted->quant : *weightQuantOf(graph, layer, annotations, encoding);

    QuantizedLayer quantized;
    if (bias) {
        const float inputScale = inputScaleOf(layer, annotations);
        makeRoomForBias(quant, bias, inputScale);
        const Quant biasQuant = biasQuantFor(quant, inputScale, bias.type().rank());
        quantized.bias = {kernels::quantize(bias, biasQuant), share(biasQuant)};
    }
    quantized.weight = {kernels::quantize(weight, quant), share(quant)};
    return quantized;
}

} // namespace

QuantPtr weightQuantOf(const Graph& graph, const Node& layer, const Annotations& annotations,
                       const Encoding& encoding) {
    const auto at = edge::weightedOperands(layer);
    Quant quant = weightQuant(constantAt(graph, layer, at.weight), scaleAxisOf(graph, layer, annotations), encoding);
    if (const Tensor bias = constantAt(graph, layer, at.bias))
        makeRoomForBias(quant, bias, inputScaleOf(layer, annotations));
    return share(std::move(quant));
}

QuantizedWeights quantizeWeights(const Graph& graph, const Annotations& annotations, const WeightEncodings& encodings,
                                 const FittedLayers& fitted) {
    QuantizedWeights weights;
    for (const Node& node : graph.nodes) {
        if (annotations.plans[node.id].pattern.role != Role::Weighted) continue;
        const FittedLayer* found = fitted.contains(node.id) ? &fitted.at(node.id) : nullptr;
        const bool isNarrow = annotations.plans[node.id].hasNarrowWeights;
        if (found && isNarrow) found = found->narrow.get();
        const Encoding& encoding = isNarrow ? encodings.narrow.value() : encodings.usual;
        weights[node.id] = within(node.name, [&] { return quantizeLayer(graph, node, annotations, encoding, found); });
    }
    return weights;
}

} // namespace dg
