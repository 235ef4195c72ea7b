// ExecuTorch's Cortex-M quantizer gives scales only to ops that have a kernel, and to the moves between them.
#include "engine/ops/edge/edge.h"
#include "engine/targets/cortex_m/cortex_m.h"

namespace dg::cortex_m {
namespace {

/// Any function could be a table. These are the ones whose results keep a useful range.
bool getsTable(const Node& node) {
    constexpr std::string_view kFunctions[] = {"sigmoid", "tanh",  "silu", "gelu",  "log",       "log2",
                                               "log10",   "log1p", "sqrt", "rsqrt", "hardswish", "hardsigmoid"};
    return std::ranges::count(kFunctions, node.shortOpName()) > 0;
}

Role roleOf(const Graph& graph, const Node& node) {
    if (!isCompute(node) || node.outputs.empty()) return Role::Float;
    if (node.is(edge::kMaxPool)) return Role::SharesAll;
    if (formRefusal(graph, node)) return Role::Float;
    if (node.op->has(Weighted)) return Role::Weighted;
    if (averagingWindow(graph, node)) return Role::SharesAll;
    if (node.is(edge::kUpsampleNearest)) return Role::Float;
    if (runsOnCodes(node) || node.op->has(Clamps) || node.is(edge::kPad)) return Role::JoinsNeighbours;
    const bool isFunction = node.op->has(Elementwise) && node.inputs.size() == 1;
    return !isFunction || getsTable(node) ? Role::Observed : Role::Float;
}

std::vector<QuantPattern> kernelPatterns(const Graph& graph) {
    static const QuantPtr probabilities = share(Quant::perTensor(1.0F / 256, -128));
    std::vector<QuantPattern> patterns;
    for (const Node& node : graph.nodes)
        patterns.push_back({.role = roleOf(graph, node),
                            .fixedResult = node.is(edge::kSoftmax) ? probabilities : nullptr,
                            .perChannel = node.is(edge::kConvolution),
                            .leavesRange = node.is(edge::kPad),
                            .takesActivation = node.is(edge::kAdd) || node.is(edge::kSub)});
    return patterns;
}

bool fusesAnyClamp(const Node&, const Node& activation) { return activation.op->has(Clamps); }

} // namespace

QuantScheme quantScheme() {
    return {.activations = {.dtype = DType::I8, .min = -128, .max = 127},
            .weights = {.dtype = DType::I8, .min = -127, .max = 127, .symmetric = true},
            .patternsOf = kernelPatterns,
            .fuses = fusesAnyClamp};
}

} // namespace dg::cortex_m
