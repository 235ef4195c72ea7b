#include "engine/kernels/quantize.h"
#include "engine/passes/passes.h"
#include "engine/passes/shared_rewrites.h"
#include "engine/support/rounding.h"
#include "engine/targets/neutron/emitters.h"
#include "engine/targets/neutron/neutron.h"

#include <algorithm>
#include <cmath>

namespace dg::neutron {
namespace {

using enum Level;

constexpr int64_t kMacs = 8, kLargestFilter = 65535;
constexpr int64_t kSoftmaxChannels = 2040, kSoftmaxRows = 4096, kSoftmaxElements = 524288;

// What TFLite can state

Check quantized(const OpView& op) {
    const Origin* alias = op.cluster() ? nullptr : aliasWithoutPattern(op.graph(), op.node);
    if (!alias) return insideCluster(op);
    const std::string_view name = shortName(alias->op);
    return Finding{fmt::format("it is not quantized: NXP's quantizer has no pattern for {}", name),
                   name.ends_with('_') ? "Compute a new tensor, as in x = x + y instead of x += y."
                                       : "It has one for view, reshape, permute, transpose, split and slicing."};
}

Check int8Activations(const OpView& op) {
    if (!op.cluster()) return {};
    const auto usable = [](const QuantPtr& quant) {
        return quant && quant->dtype == DType::I8 && !quant->perChannel();
    };
    const auto refusal = [](const char* what, const QuantPtr& quant, const Type& type) {
        return mismatch(what, quant ? quantLabel(*quant) : toString(type.dtype) + " without a scale",
                        "i8 with one scale");
    };
    for (size_t i = 0; i < op.node.inputs.size(); ++i) {
        const bool isWeight = op.node.op->has(Weighted) && i != edge::weightedOperands(op.node).input;
        if (op.has(i) && !isWeight && !usable(op.quant(i))) return refusal("an operand", op.quant(i), op.type(i));
    }
    if (!usable(op.resultQuant())) return refusal("the result", op.resultQuant(), op.result().type());
    if (const Quant& result = *op.resultQuant(); result.min != INT8_MIN || result.max != INT8_MAX)
        return mismatch("the result's range of codes", fmt::format("{}..{}", result.min, result.max), "-128..127");
    return {};
}

Check oneOpPerCluster(const OpView& op) {
    if (!op.fusedActivation()) return {};
    return Finding{fmt::format("it shares a QDQ cluster with {}", op.fusedActivation()->name),
                   "Do not skip isolate-trailing-ops."};
}

Check weightEncoding(const OpView& op) {
    const auto at = edge::weightedOperands(op.node);
    if (!op.quant(at.input) || !op.quant(at.weight) || !op.constant(at.weight)) return {};
    const Quant& weight = *op.quant(at.weight);
    const bool centred = std::ranges::count(weight.zeroPoints, 0) == std::ssize(weight.zeroPoints);
    if (weight.dtype != DType::I8 || !centred || (weight.perChannel() && weight.axis != at.channelAxis))
        return mismatch("the weight", quantLabel(weight), "i8 with zero point 0, per tensor or per output channel");
    return biasMatchesWeights(op);
}

Check transposedForm(const OpView& op) {
    if (!op.attrs().flag("transposed")) return {};
    return firstOf(
        {atMost("the number of groups of a transposed convolution", op.attrs().integer("groups"), 1),
         atMost("the dilation of a transposed convolution", std::ranges::max(op.attrs().pair("dilation")), 1)});
}

Check sharedAcrossCat(const OpView& op) {
    Check differs = sameParameters(op);
    if (differs)
        differs->hint = "NXP's quantizer joins a cat's scales only if it has quantized an operand by the time that it "
                        "meets the model's first cat.";
    return differs;
}

Check reflects(const OpView& op) {
    const std::string& mode = op.attrs().text("mode");
    return mode == "reflect" ? Check{} : mismatch("the mode", mode, "constant or reflect");
}

/// TFLite's kernel has no left shift.
Check hardswishScales(const OpView& op) {
    if (!op.quant(0) || !op.resultQuant() || op.quant(0)->scale() < 128 * op.resultQuant()->scale()) return {};
    return mismatch("the input's scale",
                    fmt::format("{:g} times the result's", op.quant(0)->scale() / op.resultQuant()->scale()),
                    "under 128 times");
}

Check oneOperandIsFullSize(const OpView& op) {
    if (std::max(op.type(0).count(), op.type(1).count()) == op.node.type().count()) return {};
    return Finding{
        fmt::format("both operands, {} and {}, would be broadcast", shapeLabel(op.shape(0)), shapeLabel(op.shape(1))),
        "One operand must have as many elements as the result."};
}

Check plainPool(const OpView& op) {
    const Attrs& attrs = op.attrs();
    const kernels::Window window = poolWindowAt(op);
    if (op.type(0).rank() != 4)
        return mismatch("the input's rank", std::to_string(op.type(0).rank()), "4", "Add a batch axis.");
    if (window.roundsUp) return mismatch("ceil_mode", "true", "false", "Pad the input instead.");
    if (window.dilation != Ints{1, 1}) return mismatch("dilation", toString(window.dilation), "[1,1]");
    if (attrs.has("divisor_override"))
        return mismatch("divisor_override", std::to_string(attrs.integer("divisor_override")), "none");
    if (window.pads() && attrs.has("count_include_pad") && !attrs.flag("count_include_pad"))
        return mismatch("count_include_pad", "false", "true when there is padding");
    return {};
}

Check clampBoundsFit(const OpView& op) {
    const edge::Bounds bounds = edge::clampBounds(op.node);
    if (!std::isfinite(bounds.min) && !std::isfinite(bounds.max)) return Finding{"it has no finite bound"};
    return reluFor(bounds) ? Check{} : sameParameters(op);
}

Check fixedResult(const OpView& op) {
    const QuantPtr fixed = patternOf(op.node).fixedResult;
    if (!op.resultQuant() || op.resultQuant()->sameEncoding(*fixed)) return {};
    return mismatch("the result", quantLabel(*op.resultQuant()), quantLabel(*fixed));
}

Check softmaxOverChannels(const OpView& op) {
    const int64_t rank = op.type(0).rank(), axis = normalAxis(op.attrs().integer("dim"), rank);
    const int64_t wanted = op.channelsLast() ? 1 : rank - 1;
    if (axis == wanted) return {};
    return mismatch("the axis", std::to_string(axis),
                    fmt::format("{}, the {}", wanted, op.channelsLast() ? "channels of an image" : "last"),
                    "Permute that axis to the end first.");
}

Check unitStep(const OpView& op) {
    const int64_t step = op.attrs().integer("step");
    return step == 1 ? Check{} : mismatch("the step", std::to_string(step), "1");
}

Check onlyGrows(const OpView& op) {
    const Ints pad = op.attrs().ints("pad");
    if (std::ranges::all_of(pad, [](int64_t amount) { return amount >= 0; })) return {};
    return mismatch("the padding", toString(pad), "no negative amounts", "Crop with a slice.");
}

Rule rankLimit(int64_t limit) {
    return {"rank", Expressible, [=](const OpView& op) { return atMost("the rank", op.node.type().rank(), limit); }};
}

// What the hardware can do

Check withinWindowLimit(std::string_view what, const Ints& pair) {
    return firstOf({atMost(fmt::format("{} height", what), pair[0], kLargestWindow),
                    atMost(fmt::format("{} width", what), pair[1], kLargestWindow)});
}

Check convolutionWindow(const OpView& op) {
    const kernels::Window window = edge::convolutionWindow(op.attrs(), op.shape(1));
    return firstOf({withinWindowLimit("kernel", window.kernel), withinWindowLimit("stride", window.stride),
                    withinWindowLimit("dilation", window.dilation)});
}

Check transposedWindow(const OpView& op) {
    if (!op.attrs().flag("transposed")) return {};
    if (op.type(0).size(1) == 1 && op.node.type().size(1) == 1)
        return Finding{"it is transposed, from one channel to one, which counts as depthwise"};
    const kernels::Window window = edge::convolutionWindow(op.attrs(), op.shape(1));
    for (size_t axis = 0; axis < 2; ++axis)
        if (Check failed = firstOf(
                {atMost("the stride of a transposed convolution", window.stride[axis],
                        std::min<int64_t>(window.kernel[axis], 2)),
                 atMost("the padding of a transposed convolution", window.padBefore[axis], window.kernel[axis] - 1)}))
            return failed;
    return {};
}

Check centredOperands(const OpView& op) {
    for (const size_t i : {0, 1})
        if (op.quant(i) && op.quant(i)->zeroPoint() != 0)
            return mismatch("an operand's zero point", std::to_string(op.quant(i)->zeroPoint()), "0",
                            "Call torch.bmm, whose operands NXP's quantizer centres.");
    return op.node.input(0) == op.node.input(1) ? Check(Finding{"it multiplies a tensor by itself"}) : Check();
}

Check resizeFactor(const OpView& op) {
    const int64_t ends = op.attrs().has("align_corners") && op.attrs().flag("align_corners") ? 1 : 0;
    for (const int64_t axis : {2, 3}) {
        const double factor =
            static_cast<double>(op.node.type().size(axis) - ends) / static_cast<double>(op.type(0).size(axis) - ends);
        if (factor != 1 && factor != 2 && factor != 4 && factor != 8)
            return mismatch(ends == 1 ? "the factor between the corners" : "the factor", fmt::format("{:g}", factor),
                            "1, 2, 4 or 8");
    }
    return {};
}

Check filterSize(const OpView& op) {
    const Shape& weight = op.shape(1);
    const int64_t channels = op.type(0).size(1);
    return atMost("kernel area × input channels (rounded up to 8)", weight[2] * weight[3] * roundUp(channels, kMacs),
                  kLargestFilter, "Use a smaller kernel, or split the input channels.");
}

Check poolWindow(const OpView& op) {
    const kernels::Window window = poolWindowAt(op);
    return firstOf({op.node.is(edge::kMaxPool) ? Check{} : withinWindowLimit("kernel", window.kernel),
                    withinWindowLimit("stride", window.stride)});
}

Check softmaxSize(const OpView& op) {
    const int64_t count = op.type(0).count(), channels = op.type(0).size(op.attrs().integer("dim"));
    return firstOf({atMost("the size of its axis", channels, kSoftmaxChannels),
                    atMost("the product of the other axes", count / std::max<int64_t>(channels, 1), kSoftmaxRows),
                    atMost("the number of elements", count, kSoftmaxElements)});
}

// What is worth a partition

Check aloneAndIdle(const OpView& op, bool idle, const char* because) {
    if (!op.alone() || !idle) return {};
    return Finding{fmt::format("it would be alone in its partition, and {}", because),
                   "NXP's converter would be left with an empty graph."};
}

Check loneClamp(const OpView& op) {
    const Quant& input = *op.quant(0);
    const edge::Bounds bounds = edge::clampBounds(op.node);
    const int64_t low = kernels::quantize(bounds.min, input), high = kernels::quantize(bounds.max, input);
    const bool cuts =
        op.node.is(edge::kRelu) ? low > input.min && low < input.max : low > input.min || high < input.max;
    return aloneAndIdle(op, !cuts, "its bounds do not cut the range of its input");
}

Check loneMean(const OpView& op) {
    return aloneAndIdle(op, op.shape(0) == op.node.type().shape, "it only reduces axes of size 1");
}
Check loneResize(const OpView& op) {
    return aloneAndIdle(op, op.shape(0) == op.node.type().shape, "it keeps the size");
}

Check lonePermute(const OpView& op) { return aloneAndIdle(op, op.constant(0) != nullptr, "its input is a constant"); }

bool hasNeutralOperand(const OpView& op) {
    for (const size_t i : {0, 1}) {
        if (!op.constant(i) || op.shape(1 - i) != op.node.type().shape || (i == 0 && op.node.is(edge::kSub))) continue;
        const Floats values = kernels::dequantize(*op.constant(i), *op.quant(i)).doubles();
        const double neutral = op.node.is(edge::kMul) ? 1 : 0;
        if (std::ranges::all_of(values, [&](double value) { return std::fabs(value - neutral) < 1e-6; })) return true;
    }
    return false;
}

bool isNoOp(const OpView& op) {
    const Node& node = op.node;
    if (node.is(edge::kAdd) || node.is(edge::kSub) || node.is(edge::kMul)) return hasNeutralOperand(op);
    if (node.is(edge::kSum) || node.is(edge::kAmax) || node.is(edge::kAmin)) return op.shape(0) == node.type().shape;
    return node.is(edge::kView) || passes::isIdentity(node, op.graph().type(node.input(0)));
}

Refusal unsupported(const OpView& op) {

    const std::string_view name = op.node.shortOpName();
    if (isQdq(op.node)) return boundaryRefusal(op);

    const char* hint =
        op.node.is(edge::kBatchNorm)
            ? "A batch norm is only delegated by folding it into the convolution or linear layer before it."
            : "Replace it with ops that the NPU has, or move it to the start or end of the model.";
    return {"unsupported-op", Expressible, {fmt::format("Neutron has no {} operator", name), hint}};
}

} // namespace

const SupportTable& supportTable() {
    using namespace edge;
    static const SupportTable table = [] {
        const Rule shared{"same-parameters", Expressible, sameParameters, Topic::Scales},
            fixed{"fixed-result", Expressible, fixedResult};
        const Rule weights{"constant-weights", Expressible, constantWeights},
            encoding{"weight-encoding", Expressible, weightEncoding};
        const Rule unscaled{"unit-scaling", Expressible, unitScaling},
            fullSize{"broadcast", Hardware, oneOperandIsFullSize};
        const Rule poolForm{"pool-form", Expressible, plainPool}, poolSize{"pool-window", Hardware, poolWindow};
        const Rules clamp{{"clamp-bounds", Expressible, clampBoundsFit},
                          {"lone-clamp", Partition, loneClamp, Topic::Scales}};
        const Rules resize{shared,
                           {"resize-ratio", Expressible, wholeResize},
                           {"resize-factor", Hardware, resizeFactor},
                           {"lone-resize", Partition, loneResize}};
        return SupportTable{
            {kConvolution,
             emitConvolution,
             {weights,
              encoding,
              {"conv-form", Expressible, transposedForm},
              {"transposed-window", Hardware, transposedWindow},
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
            {kUpsampleNearest, emitResize, resize},
            {kUpsampleBilinear, emitResize, resize},
            {kMean, emitReduction, {shared, {"lone-mean", Partition, loneMean}}},
            {kSum, emitReduction, {shared}},
            {kAmax, emitReduction, {shared}},
            {kAmin, emitReduction, {shared}},
            {kBmm, emitBatchMatmul, {{"bmm-operands", Hardware, centredOperands}}},
            {kMaximum, emitElementwise, {shared, rankLimit(5), fullSize}},
            {kMinimum, emitElementwise, {shared, rankLimit(5), fullSize}},
            {kAbs, emitElementwise},
            {kExp, emitElementwise},
            {kLog, emitElementwise},
            {kRsqrt, emitElementwise},
            {kLeakyRelu, emitElementwise},
            {kHardswish, emitElementwise, {{"hardswish-scales", Expressible, hardswishScales}}},
            {kNeg, emitNeg, {rankLimit(6)}},
            {kPrelu,
             emitPrelu,
             {rankLimit(4),
              {"constant-weights", Expressible, [](const OpView& op) { return constantOperand(op, 1, "slope"); }}}},
            {kBorderPad,
             emitPad,
             {shared, rankLimit(5), {"pad-mode", Expressible, reflects}, {"negative-padding", Expressible, onlyGrows}}},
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
            {kCat, emitCat, {{"same-parameters", Expressible, sharedAcrossCat, Topic::Scales}}},
            {kSlice, emitSlice, {shared, rankLimit(5), {"slice-step", Expressible, unitStep}}},
            {kPad, emitPad, {shared, rankLimit(5), {"negative-padding", Expressible, onlyGrows}}},
        };
    }();
    return table;
}

RuleBook ruleBook(const RuleSettings& settings) {
    RuleBook book{rulesOf(supportTable()),
                  {{"quantized", Expressible, quantized, Topic::BeingFloat},
                   {"int8", Expressible, int8Activations},
                   {"one-op-per-cluster", Expressible, oneOpPerCluster},
                   {"empty-tensor", Expressible, notEmpty}},
                  unsupported};
    if (!settings.allowsNoOpPartitions) book.everyOp.push_back(noOpPartition(isNoOp));
    return book;
}

} // namespace dg::neutron
