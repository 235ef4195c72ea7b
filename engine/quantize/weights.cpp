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

QuantizedLayer quantizeLayer(const Graph& graph, const Node& layer, const Annotations& annotations,
                             const Encoding& encoding) {
    const auto constantAt = [&](size_t operand) { return graph.producer(layer.input(operand)).attrs.tensor("value"); };
    const Annotations::Plan& plan = annotations.plans[layer.id];
    const auto at = edge::weightedOperands(layer);
    const Tensor weight = constantAt(at.weight);
    const bool perChannel = plan.pattern.perChannel && weight.shape()[at.channelAxis] == at.channels;
    Quant quant = weightQuant(weight, perChannel ? at.channelAxis : Quant::kPerTensor, encoding);

    QuantizedLayer quantized;
    if (layer.input(at.bias)) {
        const Tensor bias = constantAt(at.bias);
        const float inputScale = annotations.groups[plan.operands[at.input]].quant->scale();
        makeRoomForBias(quant, bias, inputScale);
        const Quant biasQuant = biasQuantFor(quant, inputScale, bias.type().rank());
        quantized.bias = {kernels::quantize(bias, biasQuant), share(biasQuant)};
    }
    quantized.weight = {kernels::quantize(weight, quant), share(quant)};
    return quantized;
}

} // namespace

QuantizedWeights quantizeWeights(const Graph& graph, const Annotations& annotations, const Encoding& encoding) {
    QuantizedWeights weights;
    for (const Node& node : graph.nodes)
        if (annotations.plans[node.id].pattern.role == Role::Weighted)
            weights[node.id] = within(node.name, [&] { return quantizeLayer(graph, node, annotations, encoding); });
    return weights;
}

} // namespace dg
