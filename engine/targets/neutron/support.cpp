#include "engine/kernels/quantize.h"
#include "engine/passes/passes.h"
#include "engine/targets/neutron/emitters.h"
#include "engine/targets/neutron/neutron.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace dg::neutron {
namespace {

using enum Level;

constexpr int64_t kMacs = 8, kLargestWindow = 4096, kLargestFilter = 65535;
constexpr int64_t kSoftmaxChannels = 2040, kSoftmaxRows = 4096, kSoftmaxElements = 524288;

// What TFLite can state

Check int8Activations(const Site& site) {
    if (!site.cluster()) return {};
    const auto usable = [](const QuantPtr& quant) {
        return quant && quant->dtype == DType::I8 && !quant->perChannel();
    };
    const auto refusal = [](const char* what, const QuantPtr& quant, const Type& type) {
        return mismatch(what, quant ? quantLabel(*quant) : toString(type.dtype) + " without a scale",
                        "i8 with one scale");
    };
    for (size_t i = 0; i < site.node.inputs.size(); ++i) {
        const bool isWeight = site.node.op->has(Weighted) && i != edge::weightedOperands(site.node).input;
        if (site.has(i) && !isWeight && !usable(site.quant(i)))
            return refusal("an operand", site.quant(i), site.type(i));
    }
    if (!usable(site.resultQuant())) return refusal("the result", site.resultQuant(), site.result().type());
    if (const Quant& result = *site.resultQuant(); result.min != INT8_MIN || result.max != INT8_MAX)
        return mismatch("the result's range of codes", fmt::format("{}..{}", result.min, result.max), "-128..127");
    return {};
}

Check oneOpPerCluster(const Site& site) {
    if (!site.fusedActivation()) return {};
    return Finding{fmt::format("it shares a QDQ cluster with {}", site.fusedActivation()->name),
                   "Do not skip isolate-trailing-ops."};
}

Check weightEncoding(const Site& site) {
    const auto at = edge::weightedOperands(site.node);
    if (!site.quant(at.input) || !site.quant(at.weight) || !site.constant(at.weight)) return {};
    const Quant& weight = *site.quant(at.weight);
    const bool centred = std::ranges::count(weight.zeroPoints, 0) == std::ssize(weight.zeroPoints);
    if (weight.dtype != DType::I8 || !centred || (weight.perChannel() && weight.axis != at.channelAxis))
        return mismatch("the weight", quantLabel(weight), "i8 with zero point 0, per tensor or per output channel");
    return biasMatchesWeights(site);
}

Check notTransposed(const Site& site) {
    if (!site.attrs().flag("transposed")) return {};
    return Finding{"ExecuTorch can delegate a transposed convolution to Neutron, but Delegraph cannot lower it"};
}

Check plainOrDepthwise(const Site& site) {
    const int64_t groups = site.attrs().integer("groups"), in = site.type(0).size(1), out = site.node.type().size(1);
    if (groups == 1 || (groups == in && groups == out)) return {};
    return mismatch("groups", std::to_string(groups),
                    fmt::format("1, or equal to both the {} input and {} output channels", in, out));
}

Check oneOperandIsFullSize(const Site& site) {
    if (std::max(site.type(0).count(), site.type(1).count()) == site.node.type().count()) return {};
    return Finding{fmt::format("both operands, {} and {}, would be broadcast", shapeLabel(site.shape(0)),
                               shapeLabel(site.shape(1))),
                   "One operand must have as many elements as the result."};
}

Check plainPool(const Site& site) {
    const Attrs& attrs = site.attrs();
    const kernels::Window window = poolWindowAt(site);
    if (site.type(0).rank() != 4)
        return mismatch("the input's rank", std::to_string(site.type(0).rank()), "4", "Add a batch axis.");
    if (window.roundsUp) return mismatch("ceil_mode", "true", "false", "Pad the input instead.");
    if (window.dilation != Ints{1, 1}) return mismatch("dilation", toString(window.dilation), "[1,1]");
    if (attrs.has("divisor_override"))
        return mismatch("divisor_override", std::to_string(attrs.integer("divisor_override")), "none");
    if (window.pads() && attrs.has("count_include_pad") && !attrs.flag("count_include_pad"))
        return mismatch("count_include_pad", "false", "true when there is padding");
    return {};
}

Check clampBoundsFit(const Site& site) {
    const edge::Bounds bounds = edge::clampBounds(site.node);
    if (!std::isfinite(bounds.min) && !std::isfinite(bounds.max)) return Finding{"it has no finite bound"};
    return reluFor(bounds) ? Check{} : sameParameters(site);
}

Check fixedResult(const Site& site) {
    const QuantPtr fixed = quantScheme().patternOf(site.graph(), site.node).fixedResult;
    if (!site.resultQuant() || site.resultQuant()->sameEncoding(*fixed)) return {};
    return mismatch("the result", quantLabel(*site.resultQuant()), quantLabel(*fixed));
}

Check softmaxOverChannels(const Site& site) {
    const int64_t rank = site.type(0).rank(), axis = normalAxis(site.attrs().integer("dim"), rank);
    const int64_t wanted = site.channelsLast() ? 1 : rank - 1;
    if (axis == wanted) return {};
    return mismatch("the axis", std::to_string(axis),
                    fmt::format("{}, the {}", wanted, site.channelsLast() ? "channels of an image" : "last"),
                    "Permute that axis to the end first.");
}

Check unitStep(const Site& site) {
    const int64_t step = site.attrs().integer("step");
    return step == 1 ? Check{} : mismatch("the step", std::to_string(step), "1");
}

Check onlyGrows(const Site& site) {
    const Ints pad = site.attrs().ints("pad");
    if (std::ranges::all_of(pad, [](int64_t amount) { return amount >= 0; })) return {};
    return mismatch("the padding", toString(pad), "no negative amounts", "Crop with a slice.");
}

Rule rankLimit(int64_t limit) {
    return {"rank", Expressible, [=](const Site& site) { return atMost("the rank", site.node.type().rank(), limit); }};
}

// What the hardware can do

Check withinWindowLimit(std::string_view what, const Ints& pair) {
    return firstOf({atMost(fmt::format("{} height", what), pair[0], kLargestWindow),
                    atMost(fmt::format("{} width", what), pair[1], kLargestWindow)});
}

Check convolutionWindow(const Site& site) {
    const kernels::Window window = edge::convolutionWindow(site.attrs(), site.shape(1));
    return firstOf({withinWindowLimit("kernel", window.kernel), withinWindowLimit("stride", window.stride),
                    withinWindowLimit("dilation", window.dilation)});
}

Check filterSize(const Site& site) {
    const Shape& weight = site.shape(1);
    return atMost("kernel area × input channels (rounded up to 8)",
                  weight[2] * weight[3] * ((weight[1] + kMacs - 1) / kMacs * kMacs), kLargestFilter,
                  "Use a smaller kernel, or split the input channels.");
}

Check poolWindow(const Site& site) {
    const kernels::Window window = poolWindowAt(site);
    return firstOf({site.node.is(edge::kMaxPool) ? Check{} : withinWindowLimit("kernel", window.kernel),
                    withinWindowLimit("stride", window.stride)});
}

Check softmaxSize(const Site& site) {
    const int64_t count = site.type(0).count(), channels = site.type(0).size(site.attrs().integer("dim"));
    return firstOf({atMost("the size of its axis", channels, kSoftmaxChannels),
                    atMost("the product of the other axes", count / std::max<int64_t>(channels, 1), kSoftmaxRows),
                    atMost("the number of elements", count, kSoftmaxElements)});
}

// What is worth a partition

Check aloneAndIdle(const Site& site, bool idle, const char* because) {
    if (!site.alone() || !idle) return {};
    return Finding{fmt::format("it would be alone in its partition, and {}", because),
                   "NXP's converter would be left with an empty graph."};
}

Check loneClamp(const Site& site) {
    const Quant& input = *site.quant(0);
    const edge::Bounds bounds = edge::clampBounds(site.node);
    const int64_t low = kernels::quantize(bounds.min, input), high = kernels::quantize(bounds.max, input);
    const bool cuts =
        site.node.is(edge::kRelu) ? low > input.min && low < input.max : low > input.min || high < input.max;
    return aloneAndIdle(site, !cuts, "its bounds do not cut the range of its input");
}

Check loneMean(const Site& site) {
    return aloneAndIdle(site, site.shape(0) == site.node.type().shape, "it only reduces axes of size 1");
}
Check lonePermute(const Site& site) {
    return aloneAndIdle(site, site.constant(0) != nullptr, "its input is a constant");
}

bool hasNeutralOperand(const Site& site) {
    for (const size_t i : {0, 1}) {
        if (!site.constant(i) || site.shape(1 - i) != site.node.type().shape || (i == 0 && site.node.is(edge::kSub)))
            continue;
        const Floats values = kernels::dequantize(*site.constant(i), *site.quant(i)).doubles();
        const double neutral = site.node.is(edge::kMul) ? 1 : 0;
        if (std::ranges::all_of(values, [&](double value) { return std::fabs(value - neutral) < 1e-6; })) return true;
    }
    return false;
}

bool isNoOp(const Site& site) {
    const Node& node = site.node;
    if (node.is(edge::kAdd) || node.is(edge::kSub) || node.is(edge::kMul)) return hasNeutralOperand(site);
    return node.is(edge::kView) || passes::isIdentity(node, site.graph().type(node.input(0)));
}

Refusal unsupported(const Site& site) {
    // Delegated by ExecuTorch 1.5, and so by the hardware.
    static const std::set<std::string_view> upstreamOnly = {
        "abs",     "amax",    "amin", "bmm",   "exp", "leaky_relu",          "log",
        "maximum", "minimum", "neg",  "rsqrt", "sum", "upsample_bilinear2d", "upsample_nearest2d"};
    const std::string_view op = site.node.shortOpName();
    if (isQdq(site.node)) return boundaryRefusal(site);
    if (upstreamOnly.contains(op) || (site.node.is(edge::kBorderPad) && site.attrs().text("mode") == "reflect"))
        return notImplemented(site);
    const char* hint =
        site.node.is(edge::kBatchNorm)
            ? "A batch norm is only delegated by folding it into the convolution or linear layer before it."
            : "Replace it with ops that the NPU has, or move it to the start or end of the model.";
    return {"unsupported-op", Expressible, {fmt::format("Neutron has no {} operator", op), hint}};
}

} // namespace

const SupportTable& supportTable() {
    using namespace edge;
    static const SupportTable table = [] {
        const Rule shared{"same-parameters", Expressible, sameParameters},
            fixed{"fixed-result", Expressible, fixedResult};
        const Rule weights{"constant-weights", Expressible, constantWeights},
            encoding{"weight-encoding", Expressible, weightEncoding};
        const Rule unscaled{"unit-scaling", Expressible, unitScaling},
            fullSize{"broadcast", Hardware, oneOperandIsFullSize};
        const Rule poolForm{"pool-form", Expressible, plainPool}, poolSize{"pool-window", Hardware, poolWindow};
        const Rules clamp{{"clamp-bounds", Expressible, clampBoundsFit}, {"lone-clamp", Partition, loneClamp}};
        return SupportTable{
            {kConvolution,
             emitConvolution,
             {weights,
              encoding,
              {"not-implemented", Expressible, notTransposed},
              {"conv-groups", Expressible, plainOrDepthwise},
              {"conv-window", Hardware, convolutionWindow},
              {"conv-filter-size", Hardware, filterSize}}},
            {kAddmm, emitFullyConnected, {weights, encoding, unscaled}},
            {kMm, emitFullyConnected, {weights, encoding}},
            {kAdd, emitElementwise, {unscaled, rankLimit(6), fullSize}},
            {kSub, emitElementwise, {unscaled, rankLimit(6), fullSize}},
            {kMul, emitElementwise, {rankLimit(6), fullSize}},
            {kAvgPool, emitAveragePool, {poolForm, shared, poolSize}},
            {kAdaptiveAvgPool,
             emitAveragePool,
             {poolForm, {"adaptive-pool-size", Expressible, evenAdaptivePool}, shared, poolSize}},
            {kMaxPool, emitMaxPool, {poolForm, {"pool-indices", Expressible, onlyFirstResultUsed}, shared, poolSize}},
            {kMean, emitMean, {shared, {"lone-mean", Partition, loneMean}}},
            {kRelu, emitClamp, clamp},
            {kHardtanh, emitClamp, clamp},
            {kClamp, emitClamp, clamp},
            {kSigmoid, emitElementwise, {fixed}},
            {kTanh, emitElementwise, {fixed}},
            {kSoftmax,
             emitSoftmax,
             {fixed, {"softmax-axis", Expressible, softmaxOverChannels}, {"softmax-size", Hardware, softmaxSize}}},
            {kView, emitView, {shared, rankLimit(7)}},
            {kClone, emitView, {shared, rankLimit(7)}},
            {kPermute, emitPermute, {shared, rankLimit(6), {"lone-permute", Partition, lonePermute}}},
            {kCat, emitCat, {shared}},
            {kSlice, emitSlice, {shared, rankLimit(5), {"slice-step", Expressible, unitStep}}},
            {kPad, emitPad, {shared, rankLimit(5), {"negative-padding", Expressible, onlyGrows}}},
        };
    }();
    return table;
}

RuleBook ruleBook(const Options& options) {
    RuleBook book{rulesOf(supportTable()),
                  {{"quantized", Expressible, insideCluster},
                   {"int8", Expressible, int8Activations},
                   {"one-op-per-cluster", Expressible, oneOpPerCluster},
                   {"empty-tensor", Expressible, notEmpty}},
                  unsupported};
    if (!options.flag("allow_no_op_partitions")) book.everyOp.push_back(noOpPartition(isNoOp));
    return book;
}

} // namespace dg::neutron
