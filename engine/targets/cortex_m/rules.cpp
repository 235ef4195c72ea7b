// Which ops the Cortex-M kernels can run.
#include "engine/ops/cortex_m/cortex_m.h"
#include "engine/ops/edge/edge.h"
#include "engine/targets/cortex_m/cortex_m.h"

#include <cmath>

namespace dg::cortex_m {
namespace {

bool isSum(const Node& op) { return op.is(edge::kAdd) || op.is(edge::kSub); }
bool hasActivationBounds(const Node& op) { return op.op->has(Weighted) || isSum(op) || op.is(edge::kMaxPool); }

Check convolutionRefusal(const Graph& graph, const Node& op) {
    if (!op.attrs.flag("transposed")) return std::nullopt;
    const kernels::Window window = edge::convolutionWindow(op.attrs, graph.type(op.input(1)).shape);
    const Ints padding = op.attrs.pair("padding");
    const bool isPlain = op.attrs.integer("groups") == 1 && op.attrs.pair("dilation") == Ints{1, 1} &&
                         op.attrs.pair("output_padding") == Ints{0, 0} && padding[0] < window.kernel[0] &&
                         padding[1] < window.kernel[1];
    return isPlain ? Check()
                   : Finding{"the transposed convolution has no groups, dilation, output padding or wide padding"};
}

Check binaryRefusal(const Graph& graph, const Node& op) {
    const Type &a = graph.type(op.input(0)), &b = graph.type(op.input(1));
    if (!isFloat(a.dtype) || !isFloat(b.dtype)) return Finding{"an operand is no float"};
    if (isSum(op) && op.attrs.number("alpha") == 0) return Finding{"alpha is 0"};
    if (a.shape == b.shape || (!op.is(edge::kDiv) && isChannelBroadcast(a.shape, b.shape))) return std::nullopt;
    return Finding{fmt::format("its operands are {} and {}, and the kernel broadcasts {}", toString(a.shape),
                               toString(b.shape), op.is(edge::kDiv) ? "nothing" : "only an image's channels")};
}

Check poolRefusal(const Graph& graph, const Node& op) {
    if (graph.type(op.input(0)).rank() != 4) return Finding{"its operand is no batch of images"};
    const kernels::Window window = edge::poolWindow(op.attrs);
    if (op.is(edge::kMaxPool)) return window.dilation != Ints{1, 1} ? Finding{"the max pool has no dilation"} : Check();
    if (op.attrs.has("divisor_override")) return Finding{"the average pool has no divisor_override"};
    return window.roundsUp && window.pads() ? Finding{"the average pool has no ceil_mode together with padding"}
                                            : Check();
}

const Quant& quantOf(const Graph& graph, Value real) { return *graph.producer(real).attrs.quant(); }

Check weightsRefusal(const Graph& graph, const Node& op) {
    const auto at = edge::weightedOperands(op);
    const auto isStored = [&](size_t operand, DType dtype) {
        const Node& dequantize = graph.producer(op.input(operand));
        return graph.producer(dequantize.input(0)).is(kConstant) && dequantize.attrs.quant()->dtype == dtype;
    };
    const Quant& weights = quantOf(graph, op.input(at.weight));
    const bool isSymmetric = std::ranges::all_of(weights.zeroPoints, [](int64_t zero) { return zero == 0; });
    if (!isStored(at.weight, DType::I8) || !isSymmetric || (weights.perChannel() && weights.axis != at.channelAxis))
        return Finding{"its weights are not symmetric int8 constants, with scales along the outputs"};
    if (!op.input(at.bias)) return std::nullopt;
    const Quant& bias = quantOf(graph, op.input(at.bias));
    bool fits = isStored(at.bias, DType::I32) && graph.type(op.input(at.bias)).count() == at.channels;
    const float input = quantOf(graph, op.input(at.input)).scale();
    for (int64_t channel = 0; fits && channel < at.channels; ++channel)
        fits = std::fabs(bias.scale(channel) / (input * weights.scale(channel)) - 1) < 1e-4;
    return fits ? Check() : Finding{"its bias is not int32 at the scale of its sums"};
}

/// CMSIS-NN shifts a sum up before it multiplies, within 32 bits.
Check rangeRefusal(const Graph& graph, const Node& op, const Quant& result) {
    const auto scaleOf = [&](size_t operand) {
        return double{std::ranges::max(quantOf(graph, op.input(operand)).scales)};
    };
    double factor = 0;
    if (isSum(op))
        factor = 1024 * std::max(scaleOf(0), std::fabs(op.attrs.number("alpha")) * scaleOf(1)) / (1 << kAddHeadroom);
    else if (op.is(edge::kMul)) factor = scaleOf(0) * scaleOf(1) / (1 << 14);
    else if (op.is(edge::kBmm)) factor = scaleOf(0) * scaleOf(1) / 16;
    else if (op.op->has(Weighted))
        factor = scaleOf(edge::weightedOperands(op).input) * scaleOf(edge::weightedOperands(op).weight) / 16;
    return factor < result.scale() ? Check() : Finding{"its result's scale is too fine for the kernel's 32 bits"};
}

Check scalesRefusal(const Graph& graph, const Node& op, const Quant& result) {
    const auto isPlain = [](const Quant& quant) { return quant.dtype == DType::I8 && !quant.perChannel(); };
    const bool sharesScale =
        runsOnCodes(op) || op.is(edge::kPad) || op.is(edge::kMaxPool) || averagingWindow(graph, op);
    if (!isPlain(result)) return Finding{"its result is not int8"};
    for (size_t i = 0; i < op.inputs.size(); ++i) {
        const Value operand = op.inputs[i];
        if (!operand || !isFloat(graph.type(operand).dtype)) continue;
        if (!graph.producer(operand).op->has(Dequantizes)) return Finding{"an operand is not quantized"};
        if (op.op->has(Weighted) && i != edge::weightedOperands(op).input) continue;
        if (!isPlain(quantOf(graph, operand))) return Finding{"an operand is not int8"};
        if (sharesScale && quantOf(graph, operand) != result)
            return Finding{"its result has another scale than its operand"};
    }
    if (op.is(edge::kSoftmax) && (result.scale() != 1.0F / 256 || result.zeroPoint() != -128))
        return Finding{"its result's scale is not 1/256"};
    if (const Check refusal = op.op->has(Weighted) ? weightsRefusal(graph, op) : Check()) return refusal;
    return rangeRefusal(graph, op, result);
}

} // namespace

bool runsOnCodes(const Node& op) {
    return (op.op->has(MovesData) && op.outputs.size() == 1) || op.is(edge::kMinimum) || op.is(edge::kMaximum) ||
           op.is(edge::kAmax) || op.is(edge::kAmin) || op.is(edge::kUpsampleNearest);
}

std::optional<kernels::Window> averagingWindow(const Graph& graph, const Node& op) {
    if (op.is(edge::kAvgPool)) return edge::poolWindow(op.attrs);
    if (!op.is(edge::kAdaptiveAvgPool) && !op.is(edge::kMean)) return std::nullopt;
    const Shape& image = graph.type(op.input(0)).shape;
    if (image.size() != 4 || (op.is(edge::kMean) && edge::reducedAxes(op.attrs, 4) != Ints{2, 3})) return std::nullopt;
    const Ints size = op.is(edge::kMean) ? Ints{1, 1} : Ints{op.type().size(2), op.type().size(3)};
    if (image[2] % size[0] != 0 || image[3] % size[1] != 0) return std::nullopt;
    const Ints kernel{image[2] / size[0], image[3] / size[1]};
    return kernels::Window{kernel, size == Ints{1, 1} ? size : kernel};
}

Check formRefusal(const Graph& graph, const Node& op) {
    const auto isEmpty = [&](Value value) {
        return value && (!isKnown(graph.type(value).shape) || graph.type(value).count() == 0);
    };
    if (op.inputs.empty() || op.type().dtype != DType::F32) return Finding{"it does not compute f32 values"};
    if (isEmpty(op.output()) || std::ranges::any_of(op.inputs, isEmpty)) return Finding{"a tensor is empty"};
    if (op.is(edge::kConvolution)) return convolutionRefusal(graph, op);
    if (op.is(edge::kAddmm))
        return op.attrs.number("alpha") == 1 && op.attrs.number("beta") == 1 ? Check()
                                                                             : Finding{"alpha or beta is not 1"};
    if (isSum(op) || op.is(edge::kMul) || op.is(edge::kDiv)) return binaryRefusal(graph, op);
    if (op.is(edge::kAvgPool) || op.is(edge::kMaxPool)) return poolRefusal(graph, op);
    if (op.is(edge::kSoftmax)) {
        const int64_t rank = op.type().rank(), axis = rank > 0 ? normalAxis(op.attrs.integer("dim"), rank) : -2;
        return axis == rank - 1 || (rank == 4 && axis == 1)
                   ? Check()
                   : Finding{"the softmax runs only along the last axis, or an image's channels"};
    }
    const bool isFunction =
        op.op->has(Elementwise) && op.inputs.size() == 1 && graph.type(op.input(0)).dtype == DType::F32;
    const bool hasKernel = isFunction || runsOnCodes(op) || averagingWindow(graph, op) || op.is(edge::kLinear) ||
                           op.is(edge::kMm) || op.is(edge::kBmm) || op.is(edge::kPad);
    return hasKernel ? Check() : Finding{fmt::format("there is no Cortex-M kernel for {}", op.shortOpName())};
}

tl::expected<QuantizedOp, Finding> kernelOpBefore(const Graph& graph, const Uses& uses, const Node& quantize) {
    QuantizedOp found{&graph.producer(quantize.input(0)), nullptr, &quantize};
    if (found.op->op->has(Clamps) && hasActivationBounds(graph.producer(found.op->input(0))) &&
        uses.onlyUser(found.op->input(0)))
        found.activation = std::exchange(found.op, &graph.producer(found.op->input(0)));
    const Node& op = *found.op;
    const auto isUsed = [&](Value result) { return result.index > 0 && !uses.of(result).empty(); };
    if (!uses.onlyUser(quantize.input(0)) || std::ranges::any_of(op.results(), isUsed))
        return tl::unexpected(Finding{"a result is also used in float"});
    if (const Check refusal = op.op->has(Dequantizes) ? Check() : formRefusal(graph, op))
        return tl::unexpected(*refusal);
    if (op.op->has(Dequantizes)) {
        const bool isPlain = op.is(edge::kDequantize) && op.attrs.quant()->dtype == DType::I8 &&
                             quantize.attrs.quant()->dtype == DType::I8;
        if (!isPlain) return tl::unexpected(Finding{"its codes are not int8"});
    } else if (const Check refusal = scalesRefusal(graph, op, *quantize.attrs.quant())) {
        return tl::unexpected(*refusal);
    }
    return found;
}

Check whyNoKernel(const OpView& op) {
    const Graph& graph = op.graph();
    if (!isCompute(op.node) || op.node.outputs.empty()) return Finding{"it converts for an op in float"};
    if (const Check refusal = formRefusal(graph, op.node)) return refusal;
    const Uses& uses = op.analyzed.uses;
    const Node* next = uses.onlyUser(op.node.output());
    if (next && next->op->has(Clamps) && hasActivationBounds(op.node)) next = uses.onlyUser(next->output());
    if (!next || !next->is(edge::kQuantize)) return Finding{"its result is not quantized"};
    const auto found = kernelOpBefore(graph, uses, *next);
    return found ? Check() : found.error();
}

} // namespace dg::cortex_m
