#include "engine/targets/arm/arm.h"
#include "engine/targets/arm/emitters.h"

namespace dg::arm {
namespace {

bool averages(const Node& node) {
    return isImageMean(node) || node.is(edge::kAvgPool) || node.is(edge::kAdaptiveAvgPool);
}

bool isNorm(const Node& node) { return node.is(edge::kLayerNorm) || node.is(edge::kRmsNorm); }

Role roleOf(const Node& node) {
    using namespace edge;
    if (node.op->has(Weighted)) return Role::Weighted;
    if (node.op->has(Clamps) || node.op->has(MovesData) || node.is(kPad) || node.is(kAmax) || node.is(kAmin))
        return Role::JoinsNeighbours;
    for (const OpDef* op : {&kBorderPad, &kMaximum, &kMinimum, &kWhere, &kIndexSelect, &kIndex, &kIndexPut, &kGather,
                            &kScatter, &kNarrowArgmax})
        if (node.is(*op) || node.op->has(Compares)) return Role::JoinsNeighbours;
    // TOSA has these only in float.
    if (node.is(kTensorPow) || node.is(kFloorDivide) || node.is(kRoundedDiv) || node.is(kRemainder)) return Role::Float;
    if (isNorm(node) || node.is(kSoftmax)) return Role::Observed;
    if (node.is(kEmbedding)) return Role::SharesAll;
    if (node.op->has(Spatial) || isImageMean(node)) return Role::SharesAll;
    const bool computes = node.op->has(Elementwise) || node.is(kBmm) || node.is(kSum) || node.is(kMean);
    return computes && !node.is(kCast) && isFloat(node.type().dtype) ? Role::Observed : Role::Float;
}

struct PatternSettings {
    bool perChannelWeights = false;
    /// The codes that a cast from integers gives at scale 1; absent if it stays in float.
    std::optional<DType> castCodes;

    bool operator==(const PatternSettings&) const = default;
};

/// A table or a matrix product cannot change the width of its codes.
bool keepsWidth(const Graph& graph, const Node& node) {
    const bool multipliesActivations =
        node.is(edge::kBmm) || (node.is(edge::kMm) && !graph.producer(node.input(1)).is(kConstant));
    return multipliesActivations || (node.op->has(Elementwise) && node.inputs.size() == 1);
}

std::vector<QuantPattern> patternsOf(const PatternSettings& settings, const Graph& graph) {
    const QuantPtr unitScale = settings.castCodes ? share(Quant::perTensor(1, 0, *settings.castCodes)) : nullptr;
    std::vector<QuantPattern> patterns;
    for (const Node& node : graph.nodes) {
        QuantPattern pattern{.role = roleOf(node), .perChannel = settings.perChannelWeights};
        if (node.is(edge::kCast)) {
            const bool fromFloat = isFloat(graph.type(node.input(0)).dtype);
            if (!fromFloat && node.type().dtype == DType::F32 && unitScale)
                pattern = {.role = Role::Observed, .fixedResult = unitScale};
            // The codes are the same whichever float they stand for.
            if (fromFloat && isFloat(node.type().dtype)) pattern.role = Role::JoinsNeighbours;
        }
        pattern.rescalesIfNarrow = averages(node);
        pattern.takesExactConstants = isNorm(node);
        pattern.keepsWidth = keepsWidth(graph, node);
        patterns.push_back(pattern);
    }
    return patterns;
}

/// Symmetric codes cannot saturate at zero, so nothing is gained by fusing.
bool fuses(const Encoding& activations, const Node&, const Node& activation) {
    const bool isRelu = activation.is(edge::kRelu) || activation.is(edge::kHardtanh);
    return !activations.symmetric && isRelu && edge::clampBounds(activation).min == 0;
}

} // namespace

QuantScheme quantScheme(const Settings& settings) {
    constexpr Encoding kNarrow{.dtype = DType::I8, .min = -128, .max = 127, .fallbackScale = 0x1p-16F};
    constexpr Encoding kWide{.dtype = DType::I16, .min = -32767, .max = 32767, .symmetric = true};
    const Encoding activations = settings.wideActivations ? kWide : kNarrow;
    PatternSettings patterns{.perChannelWeights = settings.perChannelWeights};
    if (settings.castsIntToFloat) patterns.castCodes = activations.dtype;
    const auto weightsUpTo = [](int64_t largest) {
        return Encoding{
            .dtype = DType::I8, .min = -largest, .max = largest, .symmetric = true, .fallbackScale = 0x1p-16F};
    };
    return {.activations = activations,
            .weights = weightsUpTo(settings.narrowWeights ? 7 : 127),
            .patternsOf = {patternsOf, patterns},
            .fuses = {fuses, activations},
            .wideActivations = settings.spec.int16 ? std::optional(kWide) : std::nullopt,
            .narrowWeights = settings.hasInt4 ? std::optional(weightsUpTo(7)) : std::nullopt};
}

} // namespace dg::arm
