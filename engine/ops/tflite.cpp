#include "engine/ops/tflite.h"

#include "engine/kernels/fixed_softmax.h"
#include "engine/kernels/integer_products.h"
#include "engine/kernels/rescale.h"
#include "engine/kernels/rows.h"
#include "engine/ops/families.h"
#include "engine/support/error.h"

#include <cmath>
#include <numeric>

namespace dg::tfl {
namespace {

using namespace kernels;

int64_t scaled(int64_t value, Multiplier by) { return rescale<Rounding::Double>(value, by); }
int32_t saturated(int64_t code) { return static_cast<int32_t>(std::clamp<int64_t>(code, INT8_MIN, INT8_MAX)); }
const Quant& quantOf(const Tensor& tensor) { return *tensor.type().quant; }
Codes codesOf(const Tensor& tensor) { return {tensor, quantOf(tensor).zeroPoint()}; }

const Type& activation(const Operands& in, size_t index = 0) {
    const Type& type = in[index];
    if (type.dtype != DType::I8 || !type.quant || type.quant->perChannel())
        reject("operand {} is {}, expected i8 with one scale", index, toString(type));
    return type;
}

Types declaredResult(const Operands& in, Shape shape) {
    const QuantPtr& quant = in.attrs.quant();
    if (quant->dtype != DType::I8 || quant->perChannel()) reject("the result must be i8 with one scale");
    return {{DType::I8, std::move(shape), quant}};
}

void expectSameEncoding(const Operands& in) {
    for (size_t i = 1; i < in.size(); ++i)
        if (!activation(in, i).quant->sameEncoding(*activation(in).quant)) reject("its operands have different scales");
}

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

Window convolutionWindow(const Attrs& attrs, const Shape& weight) { return windowOf(attrs, {weight[1], weight[2]}); }
Window poolWindow(const Attrs& attrs) {
    return windowOf(attrs, {attrs.integer("filter_h"), attrs.integer("filter_w")});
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

double accumulatorFactor(const Call& call, size_t channel) {
    return double{quantOf(call[0]).scale()} * quantOf(call[1]).scale(channel) / call.type().quant->scale();
}

template <auto accumulate> Tensors evalConvolution(const Call& call) {
    const Tensor sums = accumulate(codesOf(call[0]), {call[1]}, call.has(2) ? call[2] : Tensor(),
                                   convolutionWindow(call.attrs, call[1].shape()), {DType::I32, call.type().shape});
    Rescaling how{.rounding = Rounding::Double, .outputZeroPoint = call.type().quant->zeroPoint()};
    for (size_t channel = 0; channel < quantOf(call[1]).scales.size(); ++channel)
        how.multipliers.push_back(Multiplier::forTflite(accumulatorFactor(call, channel)));
    return {rescale(sums, how, call.type())};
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
    int64_t position = 0;
    for (int32_t& sum : sums.edit<int32_t>())
        sum = saturated(std::llround(sum * accumulatorFactor(call, position++ % count)) + zeroPoint);
    return {storedAs(sums, call.type())};
}

// Pools and reductions

Types inferPool(const Operands& in) {
    return {in[0].withShape(windowedShape(in, poolWindow(in.attrs), activation(in).size(-1)))};
}

template <class Fold, class Finish> OpDef poolOp(std::string_view name, int64_t initial, Fold fold, Finish finish) {
    return {name, "input | filter_h filter_w stride_h stride_w", 0, inferPool, [=](const Call& call) {
                const Window window = poolWindow(call.attrs);
                const Shape& shape = call[0].shape();
                Tensor result(call.type());
                pool(call[0].values<int8_t>(), result.edit<int8_t>(), shape, windowSpans(window, 0, shape[1]),
                     windowSpans(window, 1, shape[2]), initial, fold, finish);
                return Tensors{result};
            }};
}

int8_t roundedAverage(int64_t sum, Span rows, Span columns) {
    const int64_t count = rows.count() * columns.count();
    return static_cast<int8_t>((sum > 0 ? sum + count / 2 : sum - count / 2) / count);
}

Ints axesOf(const Attrs& attrs, const Type& input) {
    return attrs.ints("axes").empty() ? Ints{} : reducedAxes(attrs.ints("axes"), input.rank());
}

Types inferMean(const Operands& in) {
    if (activation(in).count() == 0) reject("the input is empty");
    return declaredResult(in, reducedShape(in[0].shape, axesOf(in.attrs, in[0]), in.attrs.flag("keep_dims")));
}

Tensors evalMean(const Call& call) {
    const Quant &from = quantOf(call[0]), &to = *call.type().quant;
    const int64_t count = call[0].count() / call.type().count();
    // The division is folded into the multiplier, after shifting it up to keep its precision.
    Multiplier by = Multiplier::forTflite(double{from.scale()} / to.scale());
    const int room = std::min({static_cast<int>(std::log2(static_cast<double>(count))), 32, 62 - by.shift});
    by = {static_cast<int32_t>((int64_t{by.mantissa} << room) / count), by.shift + room};
    return {reduce<int32_t>(call[0], axesOf(call.attrs, call[0].type()), call.type(), [&](auto row) {
        return saturated(scaled(sumOf(row) - count * from.zeroPoint(), by) + to.zeroPoint());
    })};
}

Types inferSoftmax(const Operands& in) {
    if (!in.attrs.quant()->sameEncoding(Quant::perTensor(1.0F / 256, -128)))
        reject("the result must have scale 1/256 and zero point -128");
    activation(in).size(-1);
    return declaredResult(in, in[0].shape);
}

Tensors evalSoftmax(const Call& call) {
    return {fixedPointSoftmax(call[0], call.attrs.number("beta") * quantOf(call[0]).scale(), call.type())};
}

// Elementwise operators

Types inferBinary(const Operands& in) {
    return declaredResult(in, broadcastShape(activation(in, 0).shape, activation(in, 1).shape));
}

OpDef sumOp(std::string_view name, int64_t sign) {
    return {name, "a b | quant", Elementwise, inferBinary, [=](const Call& call) {
                constexpr int64_t kHeadroom = 1 << 20;
                const Quant &a = quantOf(call[0]), &b = quantOf(call[1]), &out = *call.type().quant;
                const double common = 2 * std::max(a.scale(), b.scale());
                const auto byA = Multiplier::forTflite(a.scale() / common),
                           byB = Multiplier::forTflite(b.scale() / common);
                const auto byOut = Multiplier::forTflite(common / (kHeadroom * double{out.scale()}));
                const int64_t zeroA = a.zeroPoint(), zeroB = b.zeroPoint(), zeroOut = out.zeroPoint();
                return Tensors{zip<int32_t>(call[0], call[1], call.type(), [=](int32_t x, int32_t y) {
                    const int64_t sum =
                        scaled((x - zeroA) * kHeadroom, byA) + sign * scaled((y - zeroB) * kHeadroom, byB);
                    return saturated(scaled(sum, byOut) + zeroOut);
                })};
            }};
}

Tensors evalMul(const Call& call) {
    const Quant &a = quantOf(call[0]), &b = quantOf(call[1]), &out = *call.type().quant;
    const auto by = Multiplier::forTflite(a.scale() * b.scale() / out.scale());
    const int64_t zeroA = a.zeroPoint(), zeroB = b.zeroPoint(), zeroOut = out.zeroPoint();
    return {zip<int32_t>(call[0], call[1], call.type(), [=](int32_t x, int32_t y) {
        return saturated(scaled((x - zeroA) * (y - zeroB), by) + zeroOut);
    })};
}

template <class Choose> OpDef choiceOp(std::string_view name, Choose choose) {
    const auto infer = [](const Operands& in) {
        expectSameEncoding(in);
        return Types{in[0].withShape(broadcastShape(in[0].shape, in[1].shape))};
    };
    return {name, "a b", Elementwise, infer,
            [=](const Call& call) { return Tensors{zip<int32_t>(call[0], call[1], call.type(), choose)}; }};
}

/// `function(code, from, to)` gives the result's code; it is tabulated for all 256.
template <class Function> OpDef unaryOp(std::string_view name, Function function) {
    const auto infer = [](const Operands& in) { return declaredResult(in, activation(in).shape); };
    return {name, "input | quant", Elementwise, infer, [=](const Call& call) {
                std::array<int8_t, 256> table{};
                for (int code = INT8_MIN; code <= INT8_MAX; ++code)
                    table[code - INT8_MIN] =
                        static_cast<int8_t>(saturated(function(code, quantOf(call[0]), *call.type().quant)));
                Tensor result(call.type());
                std::ranges::transform(call[0].values<int8_t>(), result.edit<int8_t>().begin(),
                                       [&](int8_t code) { return table[code - INT8_MIN]; });
                return Tensors{result};
            }};
}

OpDef reluOp(std::string_view name, float low, float high) {
    return unaryOp(name, [=](int code, const Quant& from, const Quant& to) {
        const auto bound = [&](float real) { return std::llround(std::clamp(real / to.scale(), -512.0F, 512.0F)); };
        const int64_t moved = scaled(code - from.zeroPoint(), Multiplier::forTflite(from.scale() / to.scale()));
        return std::clamp<int64_t>(moved, bound(low), bound(high)) + to.zeroPoint();
    });
}

OpDef lookupOp(std::string_view name, float (*function)(float)) {
    return unaryOp(name, [=](int code, const Quant& from, const Quant& to) {
        const float real = function(from.scale() * static_cast<float>(code - from.zeroPoint()));
        return std::llround(real * (1 / to.scale())) + to.zeroPoint();
    });
}

// Data movement

Types inferTranspose(const Operands& in) {
    return {in[0].withShape(reordered(activation(in).shape, checkedOrder(in.attrs.ints("perm"), in[0].rank())))};
}

Tensors evalTranspose(const Call& call) {
    return {permute(call[0], checkedOrder(call.attrs.ints("perm"), call.type().rank()))};
}

Types inferConcatenation(const Operands& in) {
    expectSameEncoding(in);
    return {activation(in).withShape(ops::concatenatedShape(in.types, in.attrs.integer("axis")))};
}

Tensors evalConcatenation(const Call& call) {
    return {concat(call.inputs, normalAxis(call.attrs.integer("axis"), call.type().rank()), call.type())};
}

Types inferSlice(const Operands& in) {
    return {in[0].withShape(ops::croppedShape(activation(in), in.attrs.ints("begin"), in.attrs.ints("size")))};
}

Types inferPad(const Operands& in) {
    expectSameEncoding(in);
    if (in.has(1) && in[1].count() != 1) reject("the padding value must be one element");
    return {in[0].withShape(ops::paddedShape(activation(in), in.attrs.ints("paddings")))};
}

Tensors evalPad(const Call& call) {
    const Tensor fill = call.has(1) ? call[1] : Tensor::ofInts(DType::I8, {quantOf(call[0]).zeroPoint()});
    return {pad(call[0], ops::paddingBefore(call.attrs.ints("paddings")), call.type().shape, fill)};
}

} // namespace

const OpDef kConv{"tfl.CONV_2D", "input filter bias? | stride_h=1 stride_w=1 dilation_h=1 dilation_w=1 quant", 0,
                  inferConvolution, evalConvolution<convolveCodes>};
const OpDef kDepthwiseConv{
    "tfl.DEPTHWISE_CONV_2D",
    "input filter bias? | stride_h=1 stride_w=1 dilation_h=1 dilation_w=1 depth_multiplier=1 quant", 0,
    inferConvolution, evalConvolution<convolveCodesDepthwise>};
const OpDef kFullyConnected{"tfl.FULLY_CONNECTED", "input filter bias? | quant", 0, inferFullyConnected,
                            evalFullyConnected};
const OpDef kAveragePool =
    poolOp("tfl.AVERAGE_POOL_2D", 0, [](int64_t& sum, int8_t code, int64_t) { sum += code; }, roundedAverage);
const OpDef kMaxPool = poolOp(
    "tfl.MAX_POOL_2D", INT8_MIN, [](int64_t& best, int8_t code, int64_t) { best = std::max<int64_t>(best, code); },
    [](int64_t best, Span, Span) { return static_cast<int8_t>(best); });
const OpDef kMean{"tfl.MEAN", "input | axes keep_dims quant", 0, inferMean, evalMean};
const OpDef kSoftmax{"tfl.SOFTMAX", "input | beta=1.0 quant", 0, inferSoftmax, evalSoftmax};

const OpDef kAdd = sumOp("tfl.ADD", 1);
const OpDef kSub = sumOp("tfl.SUB", -1);
const OpDef kMul{"tfl.MUL", "a b | quant", Elementwise, inferBinary, evalMul};
const OpDef kMinimum = choiceOp("tfl.MINIMUM", [](int32_t a, int32_t b) { return std::min(a, b); });
const OpDef kMaximum = choiceOp("tfl.MAXIMUM", [](int32_t a, int32_t b) { return std::max(a, b); });
const OpDef kRelu = reluOp("tfl.RELU", 0, INFINITY);
const OpDef kRelu6 = reluOp("tfl.RELU6", 0, 6);
const OpDef kRelu0To1 = reluOp("tfl.RELU_0_TO_1", 0, 1);
const OpDef kReluN1To1 = reluOp("tfl.RELU_N1_TO_1", -1, 1);
const OpDef kLogistic = lookupOp("tfl.LOGISTIC", [](float x) { return 1 / (1 + std::exp(-x)); });
const OpDef kTanh = lookupOp("tfl.TANH", [](float x) { return std::tanh(x); });

const OpDef kReshape{
    "tfl.RESHAPE", "input | shape quant", MovesData,
    [](const Operands& in) { return declaredResult(in, ops::reshapedShape(activation(in), in.attrs.ints("shape"))); },
    [](const Call& call) { return Tensors{call[0].retyped(call.type())}; }};
const OpDef kTranspose{"tfl.TRANSPOSE", "input | perm", MovesData, inferTranspose, evalTranspose};
const OpDef kConcatenation{"tfl.CONCATENATION", "inputs* | axis", MovesData, inferConcatenation, evalConcatenation};
const OpDef kSlice{"tfl.SLICE", "input | begin size", MovesData, inferSlice, [](const Call& call) {
                       return Tensors{crop(call[0], call.attrs.ints("begin"), call.type().shape)};
                   }};
const OpDef kPad{"tfl.PAD", "input | paddings", 0, inferPad, evalPad};
const OpDef kPadV2{"tfl.PADV2", "input value | paddings", 0, inferPad, evalPad};

} // namespace dg::tfl

dg::ops::OpList dg::ops::tfliteOps() {
    using namespace tfl;
    return {
        &kConv,     &kDepthwiseConv, &kFullyConnected, &kAveragePool, &kMaxPool,       &kMean,  &kSoftmax,  &kAdd,
        &kSub,      &kMul,           &kMinimum,        &kMaximum,     &kRelu,          &kRelu6, &kRelu0To1, &kReluN1To1,
        &kLogistic, &kTanh,          &kReshape,        &kTranspose,   &kConcatenation, &kSlice, &kPad,      &kPadV2};
}
