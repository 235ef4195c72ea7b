#include "engine/ir/node_memo.h"
#include "engine/kernels/code_pools.h"
#include "engine/kernels/fixed_softmax.h"
#include "engine/kernels/integer_products.h"
#include "engine/kernels/rows.h"
#include "engine/ops/families.h"
#include "engine/ops/tflite/codes.h"
#include "engine/ops/tflite/tflite.h"

#include <cmath>

namespace dg::tfl {
namespace {

using namespace kernels;

// Weighted operators

void checkWeights(const Operands& in, int64_t channelAxis) {
    const Type& weight = in[1];
    if (weight.dtype != DType::I8 || !weight.quant || (weight.quant->perChannel() && weight.quant->axis != channelAxis))
        reject("the weights must be i8, with scales along axis {}", channelAxis);
    if (std::ranges::any_of(weight.quant->zeroPoints, [](int64_t z) { return z != 0; }))
        reject("the weights have a zero point");
    if (in.has(2) && in[2].dtype != DType::I32) reject("the bias must be i32");
    ops::expectShape(in, 2, {weight.size(channelAxis)});
}

Window windowOf(const Attrs& attrs, Ints kernel) {
    Window window{std::move(kernel), {attrs.integer("stride_h"), attrs.integer("stride_w")}};
    if (attrs.has("dilation_h")) window.dilation = {attrs.integer("dilation_h"), attrs.integer("dilation_w")};
    return window;
}

Shape windowedShape(const Operands& in, const Window& window, int64_t channels) {
    const Shape& x = in.ranked(0, 4).shape;
    return {x[0], window.outputSize(0, x[1]), window.outputSize(1, x[2]), channels};
}

Types inferConvolution(const Operands& in) {
    const Shape& weight = in.ranked(1, 4).shape;
    const int64_t channels = activation(in).size(-1);
    const bool depthwise = in.attrs.has("depth_multiplier");
    const bool fits = depthwise ? weight[0] == 1 && channels > 0 && weight[3] % channels == 0 : weight[3] == channels;
    if (!fits) reject("weights {} do not fit {} input channels", toString(weight), channels);
    checkWeights(in, depthwise ? 3 : 0);
    return declaredResult(in, windowedShape(in, convolutionWindow(in.attrs, weight), weight[depthwise ? 3 : 0]));
}

Summed rescaledByChannel(const Call& call) {
    const Quant& result = *call.type().quant;
    return {call.type(),
            Rescaling{Multiplier::forTflite(quantOf(call[0]).scale(), quantOf(call[1]).scales, result.scale()),
                      Rounding::Double, 0, result.zeroPoint()}};
}

/// `pad` is a PAD before it, or null.
template <auto accumulate> Tensor convolved(const Call& call, const Node* pad) {
    const auto layer = remembered(
        call.memo, [&] { return std::pair(convolutionWindow(call.attrs, call[1].shape()), rescaledByChannel(call)); });
    const auto& [window, result] = *layer;
    const Tensor bias = call.has(2) ? call[2] : Tensor();
    if (!pad) return accumulate(codesOf(call[0]), {call[1]}, bias, window, result);
    const Ints paddings = pad->attrs.ints("paddings");
    Window padded = window;
    padded.padBefore = {paddings[2], paddings[4]};
    padded.padAfter = {paddings[3], paddings[5]};
    return accumulate(codesOf(call[0]), {call[1]}, bias, padded, result);
}

template <auto accumulate> Tensors evalConvolution(const Call& call) { return {convolved<accumulate>(call, nullptr)}; }

Types inferTransposeConv(const Operands& in) {
    checkWeights({in.attrs, {&in[1], &in.ranked(0, 4), in.has(2) ? &in[2] : nullptr}}, 0);
    if (in[0].size(3) != activation(in, 1).size(-1))
        reject("weights {} do not fit {}", toString(in[0]), toString(in[1]));
    spreadWindow(in.attrs, in.ranked(1, 4).shape, in[0].shape);
    return declaredResult(in, in.attrs.ints("output_shape"));
}

Tensors evalTransposeConv(const Call& call) {
    const int64_t zeroPoint = quantOf(call[1]).zeroPoint();
    const Tensor image = spread(call[1], 1, windowOf(call.attrs, {}).stride, Tensor::ofInts(DType::I8, {zeroPoint}));
    return {convolveCodes({image, zeroPoint}, {flip(call[0], {1, 2})}, call.has(2) ? call[2] : Tensor(),
                          spreadWindow(call.attrs, call[1].shape(), call[0].shape()),
                          rescaledByChannel({call.attrs, {call[1], call[0]}, call.outputs}))};
}

Types inferBatchMatmul(const Operands& in) {
    const Shape &a = in.ranked(0, 3).shape, &b = in.ranked(1, 3).shape;
    if (activation(in, 0).size(2) != activation(in, 1).size(1) || a[0] != b[0])
        reject("{} and {} cannot be multiplied", toString(a), toString(b));
    return declaredResult(in, {a[0], a[1], b[2]});
}

Tensors evalBatchMatmul(const Call& call) {
    const Quant& result = *call.type().quant;
    const double factor = double{quantOf(call[0]).scale() * quantOf(call[1]).scale()} / result.scale();
    return {rescale(multiplyBatches(codesOf(call[0]), codesOf(call[1]), DType::I32),
                    {{Multiplier::forTflite(factor)}, Rounding::Double, 0, result.zeroPoint()}, call.type())};
}

Types inferFullyConnected(const Operands& in) {
    checkWeights(in, 0);
    const Type& weight = in.ranked(1, 2);
    return declaredResult(in, {ops::reshapedShape(activation(in), {-1, weight.size(1)})[0], weight.size(0)});
}

/// The one operator whose reference kernel rescales in floating point.
Tensors evalFullyConnected(const Call& call) {
    const int64_t count = call.type().size(1), zeroPoint = call.type().quant->zeroPoint();
    const Tensor rows = call[0].reshaped({call.type().size(0), call[1].shape()[1]});
    Tensor sums = multiplyCodes(codesOf(rows), {call[1]}, call.has(2) ? call[2] : Tensor(), DType::I32);
    const double input = quantOf(call[0]).scale(), output = call.type().quant->scale();
    const Quant& weight = quantOf(call[1]);
    const auto factors = remembered(call.memo, [&] {
        Floats byChannel(count);
        for (int64_t c = 0; c < count; ++c) byChannel[c] = input * weight.scale(c) / output;
        return byChannel;
    });
    const auto values = sums.edit<int32_t>();
    for (int64_t first = 0; first < std::ssize(values); first += count)
        for (int64_t c = 0; c < count; ++c)
            values[first + c] = saturated(std::llround(values[first + c] * (*factors)[c]) + zeroPoint);
    return {storedAs(sums, call.type())};
}

// Pools and reductions

Types inferPool(const Operands& in) {
    return {in[0].withShape(windowedShape(in, poolWindow(in.attrs), activation(in).size(-1)))};
}

Tensors evalAveragePool(const Call& call) { return {averagePoolCodes(call[0], poolWindow(call.attrs), call.type())}; }
Tensors evalMaxPool(const Call& call) { return {maxPoolCodes(call[0], poolWindow(call.attrs), call.type())}; }

constexpr const char* kPoolSchema = "input | filter_h filter_w stride_h stride_w pad=none";

Types inferReduction(const Operands& in) {
    if (activation(in).count() == 0) reject("the input is empty");
    return declaredResult(in, reducedShape(in[0].shape, axesOf(in.attrs, in[0]), in.attrs.flag("keep_dims")));
}

template <bool averages> Tensors evalSum(const Call& call) {
    const Quant &from = quantOf(call[0]), &to = *call.type().quant;
    const int64_t count = call[0].count() / call.type().count();
    const Multiplier by = summingMultiplier(from, to, averages ? count : 1);
    const Tensor sums = sumCodes(call[0], axesOf(call.attrs, call[0].type()));
    return {map<int64_t>(sums, call.type(), [&](int64_t sum) {
        return saturated(scaled(sum - count * from.zeroPoint(), by) + to.zeroPoint());
    })};
}

template <class Choose> OpDef extremeOp(std::string_view name, Choose choose) {
    const auto infer = [](const Operands& in) {
        if (!in.attrs.quant()->sameEncoding(*activation(in).quant)) reject("its result has another scale");
        return inferReduction(in);
    };
    return {name, "input | axes keep_dims quant", 0, infer, [=](const Call& call) {
                return Tensors{reduce<int32_t>(call[0], axesOf(call.attrs, call[0].type()), call.type(), choose)};
            }};
}

Types inferSoftmax(const Operands& in) {
    const QuantPtr& result = in.attrs.quant();
    const bool isWide = result->dtype == DType::I16 && !result->perChannel() && result->zeroPoint() == INT16_MIN &&
                        std::fabs(result->scale() * 0x1p16F - 1) < 1e-3F;
    if (!isWide && !result->sameEncoding(Quant::perTensor(1.0F / 256, -128)))
        reject("the result must have scale 1/256 and zero point -128");
    if (!(in.attrs.number("beta") > 0)) reject("beta must be positive");
    activation(in).size(-1);
    return {{result->dtype, in[0].shape, result}};
}

Tensors evalSoftmax(const Call& call) {
    return {fixedPointSoftmax(call[0], call.attrs.number("beta") * quantOf(call[0]).scale(), call.type())};
}

} // namespace

Window convolutionWindow(const Attrs& attrs, const Shape& weight) { return windowOf(attrs, {weight[1], weight[2]}); }
Window poolWindow(const Attrs& attrs) {
    Window window = windowOf(attrs, {attrs.integer("filter_h"), attrs.integer("filter_w")});
    if (!attrs.has("pad")) return window;
    const Ints pad = attrs.ints("pad");
    if (pad.size() != 4) reject("'pad' must hold 4 values, found {}", pad.size());
    window.padBefore = {pad[0], pad[2]};
    window.padAfter = {pad[1], pad[3]};
    window.requireNarrowPadding();
    return window;
}

Window spreadWindow(const Attrs& attrs, const Shape& input, const Shape& weight) {
    const Shape spread = spreadShape(input, 1, windowOf(attrs, {}).stride), result = attrs.ints("output_shape");
    if (result.size() != 4 || result[0] != input[0] || result[3] != weight[0])
        reject("{} cannot be its result", toString(result));
    Window window{.kernel = {weight[1], weight[2]}, .padBefore = {weight[1] - 1, weight[2] - 1}};
    for (const size_t axis : {0, 1}) {
        window.padAfter[axis] = result[axis + 1] - spread[axis + 1];
        const int64_t extra = window.padAfter[axis] - window.padBefore[axis];
        if (extra < 0 || extra >= windowOf(attrs, {}).stride[axis]) reject("{} cannot be its result", toString(result));
    }
    return window;
}

Ints axesOf(const Attrs& attrs, const Type& input) {
    return attrs.ints("axes").empty() ? Ints{} : reducedAxes(attrs.ints("axes"), input.rank());
}

/// The division is folded into the multiplier, after shifting it up to keep its precision.
Multiplier summingMultiplier(const Quant& from, const Quant& to, int64_t count) {
    const Multiplier by = Multiplier::forTflite(double{from.scale()} / to.scale());
    const int room = std::min({static_cast<int>(std::log2(static_cast<double>(count))), 32, 62 - by.shift});
    return {static_cast<int32_t>((int64_t{by.mantissa} << room) / count), by.shift + room};
}

bool padsWindowsOf(const Node& pad, const Node& user) {
    if (!pad.is(kPad) || !user.is(kDepthwiseConv) || user.inputs[0] != pad.output()) return false;
    const Ints paddings = pad.attrs.ints("paddings");
    return std::ranges::min(paddings) >= 0 && paddings[0] + paddings[1] + paddings[6] + paddings[7] == 0;
}

Tensor convolvedWithPadding(const Call& call, const Node& pad) { return convolved<convolveCodesDepthwise>(call, &pad); }

const OpDef kConv{"tfl.CONV_2D", "input filter bias? | stride_h=1 stride_w=1 dilation_h=1 dilation_w=1 quant", 0,
                  inferConvolution, evalConvolution<convolveCodes>};
const OpDef kDepthwiseConv{
    "tfl.DEPTHWISE_CONV_2D",
    "input filter bias? | stride_h=1 stride_w=1 dilation_h=1 dilation_w=1 depth_multiplier=1 quant", 0,
    inferConvolution, evalConvolution<convolveCodesDepthwise>};
const OpDef kFullyConnected{"tfl.FULLY_CONNECTED", "input filter bias? | quant", 0, inferFullyConnected,
                            evalFullyConnected};
const OpDef kAveragePool{"tfl.AVERAGE_POOL_2D", kPoolSchema, 0, inferPool, evalAveragePool};
const OpDef kMaxPool{"tfl.MAX_POOL_2D", kPoolSchema, 0, inferPool, evalMaxPool};
const OpDef kMean{"tfl.MEAN", "input | axes keep_dims quant", 0, inferReduction, evalSum<true>};
const OpDef kSoftmax{"tfl.SOFTMAX", "input | beta=1.0 quant", 0, inferSoftmax, evalSoftmax};

const OpDef kSum{"tfl.SUM", "input | axes keep_dims quant", 0, inferReduction, evalSum<false>};
const OpDef kReduceMax = extremeOp("tfl.REDUCE_MAX", [](auto row) { return std::ranges::max(row); });
const OpDef kReduceMin = extremeOp("tfl.REDUCE_MIN", [](auto row) { return std::ranges::min(row); });
const OpDef kTransposeConv{"tfl.TRANSPOSE_CONV", "filter input bias? | output_shape stride_h stride_w quant", 0,
                           inferTransposeConv, evalTransposeConv};
const OpDef kBatchMatmul{"tfl.BATCH_MATMUL", "a b | quant", 0, inferBatchMatmul, evalBatchMatmul};

} // namespace dg::tfl

dg::ops::OpList dg::ops::tfliteTensorOps() {
    using namespace tfl;
    return {&kConv,    &kDepthwiseConv, &kTransposeConv, &kFullyConnected, &kBatchMatmul, &kAveragePool,
            &kMaxPool, &kMean,          &kSum,           &kReduceMax,      &kReduceMin,   &kSoftmax};
}
