// The loops of CMSIS-NN's functions. With Helium they take 16 products, or 4 channels, at a time.
#include "engine/cost/cpu_cost.h"
#include "engine/cost/rates.h"
#include "engine/ops/cortex_m/cortex_m.h"
#include "engine/ops/edge/edge.h"

namespace dg {
namespace {

using Turns = std::vector<std::pair<const char*, int64_t>>;

Terms termsOf(std::string_view function, const Node& node, Turns turns) {
    turns.insert(turns.end(), {{"call", 1}, {"results", node.type().count()}});
    Terms terms;
    for (const auto& [loop, count] : turns) terms.emplace_back(fmt::format("cmsis {}: {}", function, loop), count);
    return terms;
}

Terms convolutionTerms(const Graph& program, const Node& node) {
    const Shape &image = program.type(node.input(0)).shape, &weight = program.type(node.input(1)).shape;
    const kernels::Window window = cortex_m::windowOf(node.attrs, weight);
    const int64_t results = node.type().count(), outputs = node.type().size(1), pixels = results / outputs;
    const int64_t taps = weight[1] * weight[2];
    if (node.is(cortex_m::kDepthwiseConv) && (image[1] > 1 || outputs == 1)) {
        const bool isFast = outputs == image[1] && window.dilation == Ints{1, 1};
        if (!isFast)
            return termsOf("general depthwise", node,
                           {{"products", results * taps}, {"kernel rows", results * weight[1]}});
        return termsOf("depthwise", node,
                       {{"vectors", pixels * taps * divideUp(outputs, 4)},
                        {"vectors of the last pixels", pixels % 4 * taps * divideUp(outputs, 4)},
                        {"copies", pixels * taps * divideUp(outputs, 124)}});
    }
    const int64_t depth = node.is(cortex_m::kDepthwiseConv) ? 1 : weight[3],
                  vectors = outputs * divideUp(taps * depth, 16);
    const bool isPointwise = taps == 1 && !window.pads() && window.dilation == Ints{1, 1} && depth == image[1];
    // Four pixels share each load of the weights. With a stride, that is within one row.
    const int64_t run = isPointwise && window.stride != Ints{1, 1} ? node.type().size(3) : pixels;
    const int64_t blocks = pixels / run * (run / 4), rest = pixels / run * (run % 4);
    Turns turns{{"vectors", blocks * vectors},
                {"vectors of the last pixels", rest * vectors},
                {"last results", rest * outputs}};
    if (isPointwise) return termsOf("pointwise", node, turns);
    turns.insert(turns.end(), {{"copies", pixels * taps * image[1] / depth}, {"bytes", pixels * taps * image[1]}});
    return termsOf("convolution", node, turns);
}

Terms poolTerms(const Node& node) {
    const kernels::Window window = edge::poolWindow(node.attrs);
    const int64_t channels = node.type().size(1), pixels = node.type().count() / channels;
    const int64_t rows = pixels * divideUp(channels, 16) * window.kernel[0];
    return termsOf("pool", node, {{"vectors", rows * window.kernel[1]}, {"kernel rows", rows}, {"pixels", pixels}});
}

Terms heliumTerms(const Graph& program, const Node& node) {
    using namespace cortex_m;
    const Type& first = program.type(node.input(0));
    const int64_t results = node.type().count();
    if (node.is(kConv) || node.is(kDepthwiseConv) || node.is(kTransposeConv)) return convolutionTerms(program, node);
    if (node.is(kAvgPool) || node.is(kMaxPool)) return poolTerms(node);
    if (node.is(kLinear) || node.is(kBatchMatmul))
        return termsOf("linear", node,
                       {{"vectors", results * divideUp(first.size(-1), 16)}, {"rows", results / node.type().size(-1)}});
    if (node.is(kSoftmax))
        return termsOf(
            "softmax", node,
            {{"rows", results / first.size(-1)}, {"last values", results / first.size(-1) * (first.size(-1) % 4)}});
    if (!node.is(kAdd) && !node.is(kMul)) return {};
    const bool broadcasts = first != program.type(node.input(1));
    return termsOf(node.is(kAdd) ? "add" : "mul", node, {{"pixels", broadcasts ? results / node.type().size(1) : 0}});
}

/// From reading the loops, and from published counts on a Cortex-M33.
double scalarInstructions(const Graph& program, const Node& node) {
    using namespace cortex_m;
    constexpr double kPerCall = 500;
    const auto results = static_cast<double>(node.type().count()),
               macs = static_cast<double>(workOf(program, node).macs);
    if (macs > 0) return kPerCall + 30 * results + (node.is(kDepthwiseConv) ? 5 : 2) * macs;
    if (node.is(kAvgPool) || node.is(kMaxPool))
        return kPerCall + results * (10 + 4 * static_cast<double>(elementCount(edge::poolWindow(node.attrs).kernel)));
    if (node.is(kPad)) return kPerCall + 2 * results;
    if (node.is(kActivation)) return kPerCall + 5 * results;
    return kPerCall + (node.is(kSoftmax) ? 250 : 50) * results;
}

} // namespace

StepCost cortexMCostOf(const Graph& program, const Node& node, const CpuCore& core) {
    Terms terms = core.hasHelium ? heliumTerms(program, node) : Terms();
    const std::optional<double> counted = terms.empty() ? std::nullopt : costOf(terms);
    if (!counted) return {std::move(terms), scalarInstructions(program, node), Basis::Rough};
    // The firmware that was counted lacks these, so they borrow the rates of their kin.
    const bool borrows =
        node.is(cortex_m::kTransposeConv) || node.is(cortex_m::kMaxPool) || node.is(cortex_m::kBatchMatmul);
    return {std::move(terms), *counted, borrows ? Basis::Rough : Basis::Estimate};
}

} // namespace dg
