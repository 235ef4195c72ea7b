#include "engine/targets/arm/arm.h"
#include "engine/targets/arm/emitters.h"

namespace dg::arm {
namespace {

bool averages(const Node& node) {
    return isImageMean(node) || node.is(edge::kAvgPool) || node.is(edge::kAdaptiveAvgPool);
}

Role roleOf(const Node& node) {
    using namespace edge;
    if (node.op->has(Weighted)) return Role::Weighted;
    if (node.op->has(Clamps) || node.op->has(MovesData) || node.is(kPad) || node.is(kAmax) || node.is(kAmin))
        return Role::JoinsNeighbours;
    for (const OpDef* op : {&kBorderPad, &kMaximum, &kMinimum, &kWhere, &kIndexSelect, &kIndex})
        if (node.is(*op) || node.op->has(Compares)) return Role::JoinsNeighbours;
    if (node.is(kEmbedding)) return Role::SharesAll;
    if (node.op->has(Spatial) || isImageMean(node)) return Role::SharesAll;
    const bool computes = node.op->has(Elementwise) || node.is(kBmm) || node.is(kSum) || node.is(kMean);
    return computes && !node.is(kCast) && isFloat(node.type().dtype) ? Role::Observed : Role::Float;
}

} // namespace

QuantScheme quantScheme(const Spec& spec, const Options& options) {
    constexpr Encoding kWide{DType::I16, -32767, 32767, true, 0x1p-12F};
    const bool wide = options.text("activations") == "int16", perChannel = options.text("weights") == "per-channel";
    const Encoding activations = wide ? kWide : Encoding{DType::I8, -128, 127, false, 0x1p-16F};
    const QuantPtr unit =
        options.flag("int_to_float_casts") ? share(Quant::perTensor(1, 0, activations.dtype)) : nullptr;
    return {.activations = activations,
            .weights = {DType::I8, -127, 127, true, 0x1p-16F},
            .patternsOf =
                [=](const Graph& graph) {
                    std::vector<QuantPattern> patterns;
                    for (const Node& node : graph.nodes) {
                        const bool fromInteger = node.is(edge::kCast) && node.type().dtype == DType::F32 &&
                                                 !isFloat(graph.type(node.input(0)).dtype);
                        const bool betweenFloats = node.is(edge::kCast) && isFloat(node.type().dtype) &&
                                                   isFloat(graph.type(node.input(0)).dtype);
                        patterns.push_back(fromInteger && unit ? QuantPattern{Role::Observed, unit}
                                                               : QuantPattern{roleOf(node), nullptr, perChannel});
                        // The codes are the same whichever float they stand for.
                        if (betweenFloats) patterns.back().role = Role::JoinsNeighbours;
                        patterns.back().rescalesIfNarrow = averages(node);
                        // A table or a matrix product cannot change the width of its codes.
                        patterns.back().keepsWidth =
                            node.is(edge::kBmm) ||
                            (node.is(edge::kMm) && !graph.producer(node.input(1)).is(kConstant)) ||
                            (node.op->has(Elementwise) && node.inputs.size() == 1);
                    }
                    return patterns;
                },
            // Symmetric codes cannot saturate at zero, so nothing is gained by fusing.
            .fuses =
                [=](const Node&, const Node& activation) {
                    return !wide && (activation.is(edge::kRelu) || activation.is(edge::kHardtanh)) &&
                           edge::clampBounds(activation).min == 0;
                },
            .wideActivations = spec.int16 ? std::optional(kWide) : std::nullopt};
}

} // namespace dg::arm
