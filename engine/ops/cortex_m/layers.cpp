#include "engine/kernels/code_pools.h"
#include "engine/kernels/integer_products.h"
#include "engine/kernels/movement.h"
#include "engine/ops/cortex_m/cortex_m.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/families.h"

namespace dg::cortex_m {
namespace {

using namespace kernels;

Tensor channelsLast(const Tensor& image) { return permute(image, kToChannelsLast); }
Type channelsLast(const Type& image) { return image.withShape(reordered(image.shape, kToChannelsLast)); }
Tensors channelsFirst(const Tensor& image) { return {permute(image, kToChannelsFirst)}; }

void expectWords(const Operands& in, size_t index, int64_t count) {
    if (in.has(index) && (in[index].dtype != DType::I32 || in[index].count() != count))
        reject("operand {} must hold {} i32 values, found {}", index, count, toString(in[index]));
}

Rescaling rescalingOf(const Ints& mantissas, const Ints& shifts, int64_t zeroPoint) {
    if (mantissas.empty() || mantissas.size() != shifts.size()) reject("its multipliers and shifts do not match");
    Rescaling how{.rounding = Rounding::Double, .outputZeroPoint = zeroPoint};
    for (size_t i = 0; i < shifts.size(); ++i) {
        if (mantissas[i] < 0) reject("a multiplier is negative");
        how.multipliers.push_back(multiplierOf(mantissas[i], shifts[i]));
    }
    return how;
}

// Convolutions

constexpr size_t kBias = 2, kMultipliers = 3, kShifts = 4;

Types convolutionResult(const Operands& in, int64_t outputs, const Ints& size) {
    for (const size_t index : {kBias, kMultipliers, kShifts}) expectWords(in, index, outputs);
    return {{DType::I8, {in[0].size(0), outputs, size[0], size[1]}}};
}

Ints slidSize(const Operands& in, const Window& window) {
    codesOperand(in, 0);
    return {window.outputSize(0, in.ranked(0, 4).size(2)), window.outputSize(1, in[0].size(3))};
}

const Shape& weightShape(const Operands& in) {
    if (codesOperand(in, 1).count() == 0) reject("the weights are empty");
    return in.ranked(1, 4).shape;
}

Types inferConv(const Operands& in) {
    const Shape& weight = weightShape(in);
    const int64_t channels = in.ranked(0, 4).size(1), groups = channels / weight[3];
    if (groups == 0 || channels % weight[3] != 0 || weight[0] % groups != 0)
        reject("weights {} do not fit {} input channels", toString(weight), channels);
    return convolutionResult(in, weight[0], slidSize(in, windowOf(in.attrs, weight)));
}

Types inferDepthwise(const Operands& in) {
    const Shape& weight = weightShape(in);
    const int64_t channels = in.ranked(0, 4).size(1);
    if (weight[0] != 1 || channels == 0 || weight[3] % channels != 0 ||
        weight[3] / channels != in.attrs.integer("depth_multiplier"))
        reject("weights {} do not fit {} input channels", toString(weight), channels);
    return convolutionResult(in, weight[3], slidSize(in, windowOf(in.attrs, weight)));
}

Codes inputCodes(const Call& call, const Tensor& tensor) { return {tensor, -offsetOf(call.attrs, "input_offset")}; }
Tensor biasOf(const Call& call) { return call.has(kBias) ? call[kBias].reshaped({call[kBias].count()}) : Tensor(); }

Summed rescaledByChannel(const Call& call) {
    return {channelsLast(call.type()),
            rescalingOf(call[kMultipliers].ints(), call[kShifts].ints(), offsetOf(call.attrs, "output_offset"))};
}

Tensors evalConv(const Call& call) {
    const Tensor image = channelsLast(call[0]), bias = biasOf(call);
    const Window window = windowOf(call.attrs, call[1].shape());
    const Summed result = rescaledByChannel(call);
    const int64_t inputs = call[1].shape()[3], groups = image.shape()[3] / inputs,
                  outputs = call.type().size(1) / groups;
    if (groups == 1)
        return channelsFirst(
            activated(convolveCodes(inputCodes(call, image), {call[1]}, bias, window, result), call.attrs));

    Type sums{DType::I32, result.type.shape};
    Tensors parts;
    for (int64_t group = 0; group < groups; ++group)
        parts.push_back(convolveCodes(inputCodes(call, slice(image, 3, group * inputs, inputs)),
                                      {slice(call[1], 0, group * outputs, outputs)},
                                      bias ? slice(bias, 0, group * outputs, outputs) : bias, window,
                                      sums.withShape({sums.size(0), sums.size(1), sums.size(2), outputs})));
    return channelsFirst(activated(rescale(concat(parts, 3, sums), *result.then, result.type), call.attrs));
}

Tensors evalDepthwise(const Call& call) {
    const Tensor result = convolveCodesDepthwise(inputCodes(call, channelsLast(call[0])), {call[1]}, biasOf(call),
                                                 windowOf(call.attrs, call[1].shape()), rescaledByChannel(call));
    return channelsFirst(activated(result, call.attrs));
}

/// As a plain convolution, with the kernel mirrored, over the input spread out by the stride.
Window spreadWindow(const Attrs& attrs, const Shape& weight) {
    const Window given = windowOf(attrs, weight);
    if (given.dilation != Ints{1, 1} || attrs.pair("output_padding") != Ints{0, 0})
        reject("it has no dilation and no output padding");
    const Ints padding{weight[1] - 1 - given.padBefore[0], weight[2] - 1 - given.padBefore[1]};
    return {.kernel = given.kernel, .padBefore = padding, .padAfter = padding};
}

Types inferTransposeConv(const Operands& in) {
    const Shape& weight = weightShape(in);
    if (in.ranked(0, 4).size(1) != weight[3]) reject("weights {} do not fit {}", toString(weight), toString(in[0]));
    const Type spread = in[0].withShape(spreadShape(in[0].shape, 2, in.attrs.pair("stride")));
    return convolutionResult(in, weight[0], slidSize({in.attrs, {&spread}}, spreadWindow(in.attrs, weight)));
}

Tensors evalTransposeConv(const Call& call) {
    const Tensor zero = Tensor::ofInts(DType::I8, {-offsetOf(call.attrs, "input_offset")});
    const Tensor image = spread(channelsLast(call[0]), 1, call.attrs.pair("stride"), zero);
    const Tensor result = convolveCodes(inputCodes(call, image), {flip(call[1], {1, 2})}, biasOf(call),
                                        spreadWindow(call.attrs, call[1].shape()), rescaledByChannel(call));
    return channelsFirst(activated(result, call.attrs));
}

// Matrix products

constexpr size_t kKernelSum = 3;

Types inferLinear(const Operands& in) {
    Shape shape = codesOperand(in, 0).shape;
    const Type& weights = in.ranked(1, 2);
    if (codesOperand(in, 1).count() == 0 || in[0].size(-1) != weights.size(1) || in.attrs.integer("filter_offset") != 0)
        reject("weights {} do not fit {}, or have an offset", toString(weights), toString(in[0]));
    shape.back() = weights.size(0);
    for (const size_t index : {kBias, kKernelSum}) expectWords(in, index, shape.back());
    return {{DType::I8, shape}};
}

/// A kernel sum holds the bias, and what the input's offset adds.
Tensors evalLinear(const Call& call) {
    const Shape& weights = call[1].shape();
    const Tensor rows = call[0].reshaped({call[0].count() / weights[1], weights[1]});
    const Tensor sums = call.has(kKernelSum)
                            ? multiplyCodes({rows}, {call[1]}, call[kKernelSum].reshaped({weights[0]}), DType::I32)
                            : multiplyCodes(inputCodes(call, rows), {call[1]}, biasOf(call), DType::I32);
    Rescaling how = rescalingOf(call.attrs.ints("requantize_multipliers"), call.attrs.ints("requantize_shifts"),
                                offsetOf(call.attrs, "output_offset"));
    how.multipliers.resize(1);
    return {activated(rescale(sums.reshaped(call.type().shape), how, call.type()), call.attrs)};
}

Types inferBatchMatmul(const Operands& in) {
    const Shape &a = in.ranked(0, 3).shape, &b = in.ranked(1, 3).shape;
    if (codesOperand(in, 0).size(2) != codesOperand(in, 1).size(2) || a[0] != b[0])
        reject("{} and the transpose of {} cannot be multiplied", toString(a), toString(b));
    return {{DType::I8, {a[0], a[1], b[1]}}};
}

/// What it calls the operands' zero points are their offsets.
Tensors evalBatchMatmul(const Call& call) {
    const Attrs& attrs = call.attrs;
    const Tensor sums = multiplyBatches({call[0], -offsetOf(attrs, "lhs_zero_point")},
                                        {permute(call[1], {0, 2, 1}), -offsetOf(attrs, "rhs_zero_point")}, DType::I32);
    return {rescale(
        sums,
        rescalingOf(attrs.ints("output_multiplier"), attrs.ints("output_shift"), offsetOf(attrs, "output_zero_point")),
        call.type())};
}

// Pools

Types inferPool(const Operands& in) {
    const Window window = edge::poolWindow(in.attrs);
    if (window.dilation != Ints{1, 1}) reject("it has no dilation");
    const Ints size = slidSize(in, window);
    return {{DType::I8, {in[0].size(0), in[0].size(1), size[0], size[1]}}};
}

Tensors evalAvgPool(const Call& call) {
    return channelsFirst(
        averagePoolCodes(channelsLast(call[0]), edge::poolWindow(call.attrs), channelsLast(call.type())));
}

Tensors evalMaxPool(const Call& call) {
    const Tensor result = maxPoolCodes(channelsLast(call[0]), edge::poolWindow(call.attrs), channelsLast(call.type()));
    return channelsFirst(activated(result, call.attrs));
}

Work weightedWork(const Graph& graph, const Node& node) {
    const int64_t outputs = node.type().size(node.is(kLinear) ? -1 : 1), weights = graph.type(node.input(1)).count();
    if (node.is(kTransposeConv))
        return {graph.type(node.input(0)).count() * weights / graph.type(node.input(0)).size(1)};
    return {node.type().count() / outputs * weights};
}

OpDef convolutionOp(std::string_view name, std::string_view own, OpDef::Infer infer, OpDef::Eval eval) {
    const std::string schema =
        fmt::format("input weight bias? requantize_multipliers requantize_shifts | stride padding "
                    "dilation input_offset output_offset activation_min activation_max scratch {}",
                    own);
    return {.name = name,
            .schema = schema.c_str(),
            .infer = std::move(infer),
            .eval = std::move(eval),
            .work = weightedWork};
}

} // namespace

Window windowOf(const Attrs& attrs, const Shape& weight) {
    return {{weight[1], weight[2]},
            attrs.pair("stride"),
            attrs.pair("dilation"),
            attrs.pair("padding"),
            attrs.pair("padding")};
}

const OpDef kConv = convolutionOp("cortex_m.quantized_conv2d.default", "", inferConv, evalConv);
const OpDef kDepthwiseConv =
    convolutionOp("cortex_m.quantized_depthwise_conv2d.default", "depth_multiplier", inferDepthwise, evalDepthwise);
const OpDef kTransposeConv = convolutionOp("cortex_m.quantized_transpose_conv2d.default",
                                           "output_padding output_scratch", inferTransposeConv, evalTransposeConv);
const OpDef kLinear{.name = "cortex_m.quantized_linear.default",
                    .schema = "input weights bias? kernel_sum? | input_offset filter_offset output_offset "
                              "requantize_multipliers requantize_shifts activation_max activation_min",
                    .infer = inferLinear,
                    .eval = evalLinear,
                    .work = weightedWork};
const OpDef kBatchMatmul{
    .name = "cortex_m.quantized_batch_matmul.default",
    .schema =
        "lhs rhs_transposed | lhs_zero_point rhs_zero_point output_zero_point output_multiplier output_shift scratch",
    .infer = inferBatchMatmul,
    .eval = evalBatchMatmul,
    .work = [](const Graph& graph, const Node& node) {
        return Work{node.type().count() * graph.type(node.input(0)).size(2)};
    }};
const OpDef kAvgPool{"cortex_m.quantized_avg_pool2d.default",
                     "input | kernel_size stride padding ceil_mode zero_point multiplier shift scratch", 0, inferPool,
                     evalAvgPool};
const OpDef kMaxPool{"cortex_m.quantized_max_pool2d.default",
                     "input | kernel_size stride padding dilation ceil_mode input_zero_point output_zero_point "
                     "activation_min activation_max",
                     0, inferPool, evalMaxPool};

} // namespace dg::cortex_m

dg::ops::OpList dg::ops::cortexMLayerOps() {
    using namespace cortex_m;
    return {&kConv, &kDepthwiseConv, &kTransposeConv, &kLinear, &kBatchMatmul, &kAvgPool, &kMaxPool};
}
