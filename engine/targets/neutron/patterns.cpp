#include "engine/targets/neutron/emitters.h"
#include "engine/targets/neutron/neutron.h"

#include "engine/ops/tflite/tflite.h"

#include <algorithm>
#include <set>

namespace dg::neutron {
QuantPattern patternOf(const Node& node) {
    using namespace edge;
    static const auto patterns = [] {
        const QuantPtr unit = share(Quant::perTensor(1.0F / 256, -128)),
                       signedUnit = share(Quant::perTensor(1.0F / 128, 0));
        std::map<const OpDef*, QuantPattern> table{{&kConvolution, {Role::Weighted, nullptr, true}},
                                                   {&kCat, {Role::SharesAll}},
                                                   {&kSoftmax, {Role::Observed, unit}},
                                                   {&kSigmoid, {Role::Observed, unit}},
                                                   {&kTanh, {Role::Observed, signedUnit}}};
        for (const OpDef* op : {&kLinear, &kAddmm, &kMm}) table[op] = {Role::Weighted};
        for (const OpDef* op : {&kAdd, &kSub, &kMul, &kLeakyRelu, &kHardswish, &kLog, &kRsqrt})
            table[op] = {Role::Observed};
        for (const OpDef* op : {&kAbs, &kNeg, &kExp, &kSum})
            table[op] = {.role = Role::FollowsInput, .leavesRange = true};
        table[&kBmm] = {.role = Role::Observed, .firstSymmetric = 0};
        table[&kPrelu] = {.role = Role::Observed, .firstSymmetric = 1};
        for (const OpDef* op :
             {&kMean, &kAvgPool, &kAdaptiveAvgPool, &kMaxPool, &kView, &kPermute, &kSlice, &kPad, &kBorderPad, &kClone,
              &kAmax, &kAmin, &kMaximum, &kMinimum, &kUpsampleNearest, &kUpsampleBilinear})
            table[op] = {Role::FollowsInput};
        return table;
    }();

    if (node.op->has(Clamps)) {
        const Bounds bounds = clampBounds(node);
        return {.role = reluFor(bounds) ? Role::Observed : Role::FollowsInput,
                .leavesRange = bounds.min >= 1 || bounds.max < 0};
    }
    if (node.is(kPad)) return {.role = Role::FollowsInput, .leavesRange = node.attrs.number("value") != 0};
    const auto found = patterns.find(node.op);
    return found == patterns.end() ? QuantPattern{} : found->second;
}

namespace {

/// A view with no pattern still ends up between DQ and Q if its user is quantized. Both sides then hold the same
/// values, so they share a scale here.
void shareAcrossUnknownViews(const Graph& graph, std::vector<QuantPattern>& patterns) {
    for (const Node& user : graph.nodes) {
        if (patterns[user.id].role == Role::Float || patterns[user.id].role == Role::FollowsInput) continue;
        for (const Value input : user.inputs)
            if (input && (graph.producer(input).is(edge::kView) || graph.producer(input).is(edge::kPermute)))
                patterns[input.node].role = Role::FollowsInput;
    }
}

/// NXP's quantizer applies a pattern to the whole graph when it first meets that op. A cat whose operands have no
/// scale by then gives each its own.
void leaveLateCatsUnshared(const Graph& graph, std::vector<QuantPattern>& patterns) {
    const auto kindOf = [&](const Node& node) -> std::string_view {
        return node.origins.empty() ? node.opName() : graph.origin(node.origins.front()).op;
    };
    const auto isUsersCat = [&](const Node& node) {
        return node.is(edge::kCat) && shortName(kindOf(node)).find("cat") != std::string::npos;
    };
    std::set<std::string_view> met;
    for (auto node = graph.nodes.begin(); node != graph.nodes.end() && !isUsersCat(*node); ++node)
        met.insert(kindOf(*node));
    std::vector<bool> scaled(graph.nodes.size());
    const auto isScaled = [&](Value value) { return value && scaled[value.node]; };
    for (const Node& node : graph.nodes) {
        Role& role = patterns[node.id].role;
        const bool follows = std::ranges::any_of(node.inputs, isScaled);
        scaled[node.id] =
            node.is(kInput) || node.is(edge::kCat) ||
            (role != Role::Float && met.contains(kindOf(node)) && (role != Role::FollowsInput || follows));
        const bool afterOneActivation = std::ranges::all_of(node.inputs, [&](Value part) {
            return part && isFusable(graph.producer(part)) &&
                   graph.producer(graph.producer(part).input(0)).op->has(Weighted);
        });
        if (isUsersCat(node) && !follows && !afterOneActivation) role = Role::Observed;
    }
}

/// torchao looks for the input behind an in-place op, but not through a list. If it finds only a batch norm's
/// statistics, it takes the op for a write to a buffer.
void missInPlaceOpsBehindCats(const Graph& graph, std::vector<QuantPattern>& patterns) {
    std::vector<bool> seesInput(graph.nodes.size()), seesBuffer(graph.nodes.size());
    for (const Node& node : graph.nodes) {
        const auto anyOperand = [&](const std::vector<bool>& sees) {
            return !node.is(edge::kCat) &&
                   std::ranges::any_of(node.inputs, [&](Value operand) { return operand && sees[operand.node]; });
        };
        seesInput[node.id] = node.is(kInput) || anyOperand(seesInput);
        seesBuffer[node.id] = node.is(edge::kBatchNorm) || anyOperand(seesBuffer);
        const Value first = node.input(0);
        if (!first || node.origins.empty() || seesInput[first.node] || !seesBuffer[first.node]) continue;
        if (patterns[node.id].role == Role::Observed && patterns[first.node].role == Role::Float &&
            shortName(graph.origin(node.origins.front()).op).ends_with('_'))
            patterns[node.id].whyOperandsAreMissed =
                "behind a cat and a batch norm, torchao takes an in-place op for a "
                "write to a buffer, and leaves its operand in float";
    }
}

/// Only activations that clip. Before a sigmoid or a tanh the layer keeps its own range, or it would be cut to theirs.
bool fuses(const Node& weighted, const Node& activation) {
    return activation.op->has(Clamps) && isFusable(activation) &&
           !(weighted.is(edge::kLinear) && weighted.type().rank() > 2);
}

/// Only the remedy `attention` makes these before calibration.
bool isSplitProduct(const Graph& graph, const Node& node) {
    if (!node.is(edge::kBmm) || node.origins.empty()) return false;
    const std::string_view imported = shortName(graph.origin(node.origins.front()).op);
    return imported == "matmul" || imported == "scaled_dot_product_attention";
}

std::vector<QuantPattern> patternsOf(const PatternSettings& settings, const Graph& graph) {
    std::vector<QuantPattern> patterns;
    for (const Node& node : graph.nodes) {
        const bool isSplitLater = !settings.preservesOps && node.is(edge::kBorderPad);
        const bool isOverlooked = settings.keepsGaps && aliasWithoutPattern(graph, node);
        patterns.push_back(isSplitLater || isOverlooked ? QuantPattern{} : patternOf(node));
        if (isSplitProduct(graph, node)) patterns.back() = {.role = Role::Observed, .centresOperands = true};
    }
    if (!settings.keepsGaps) return patterns;
    leaveLateCatsUnshared(graph, patterns);
    shareAcrossUnknownViews(graph, patterns);
    missInPlaceOpsBehindCats(graph, patterns);
    return patterns;
}

} // namespace

bool isFusable(const Node& activation) {
    if (!activation.op->has(Clamps)) return activation.is(edge::kSigmoid) || activation.is(edge::kTanh);
    const OpDef* relu = reluFor(edge::clampBounds(activation));
    return relu == &tfl::kRelu || relu == &tfl::kRelu6;
}

const Origin* aliasWithoutPattern(const Graph& graph, const Node& node) {
    constexpr std::string_view kUnknown[] = {"add_",       "sub_",     "mul_",    "broadcast_to", "chunk",
                                             "contiguous", "moveaxis", "movedim", "mT",           "narrow",
                                             "numpy_T",    "swapaxes", "t",       "unflatten",    "view_as"};
    if (!isCompute(node) || node.op->has(Weighted)) return nullptr;
    for (const OriginId id : node.origins)
        if (std::ranges::count(kUnknown, shortName(graph.origin(id).op)) > 0) return &graph.origin(id);
    return nullptr;
}

QuantScheme quantScheme(const PatternSettings& settings) {
    return {.activations = {.dtype = DType::I8, .min = -128, .max = 127, .fallbackScale = 0x1p-12F},
            .weights = {.dtype = DType::I8, .min = -127, .max = 127, .symmetric = true, .fallbackScale = 0x1p-23F},
            .patternsOf = {patternsOf, settings},
            .fuses = fuses};
}

} // namespace dg::neutron
