#include "engine/ir/node_memo.h"
#include "engine/kernels/code_pools.h"
#include "engine/kernels/float_products.h"
#include "engine/kernels/integer_products.h"
#include "engine/kernels/rescale.h"
#include "engine/kernels/rows.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/families.h"
#include "engine/ops/tosa/rescaling.h"
#include "engine/ops/tosa/tosa.h"
#include "engine/support/error.h"

#include <bit>
#include <cmath>

namespace dg::tosa {
namespace {

using namespace kernels;

Ints listOf(const Attrs& attrs, const char* name, size_t length) {
    Ints values = attrs.ints(name);
    if (values.size() != length) reject("'{}' must hold {} values, found {}", name, length, values.size());
    return values;
}

Window windowOf(const Attrs& attrs, Ints kernel) {
    const Ints pad = listOf(attrs, "pad", 4);
    return {std::move(kernel),
            listOf(attrs, "stride", 2),
            attrs.has("dilation") ? listOf(attrs, "dilation", 2) : Ints{1, 1},
            {pad[0], pad[2]},
            {pad[1], pad[3]}};
}

/// TOSA allows no input that the last window does not reach.
Shape windowedShape(const Type& input, const Window& window, int64_t channels) {
    Shape shape{input.shape[0], 0, 0, channels};
    for (const size_t axis : {0, 1}) {
        shape[axis + 1] = window.outputSize(axis, input.shape[axis + 1]);
        if (window.leftOver(axis, input.shape[axis + 1]) != 0)
            reject("stride {} does not divide the padded input evenly", window.stride[axis]);
    }
    return shape;
}

const Type& narrowOperand(const Operands& in, int64_t rank) {
    const Type& type = in.ranked(0, rank);
    if (!isFloat(type.dtype) && type.dtype != DType::I8 && type.dtype != DType::I16)
        reject("the input is {}, expected i8, i16 or a float", toString(type));
    return type;
}

// Products

Type weightedResult(const Operands& in, const Shape& shape) {
    const DType input = in[0].dtype, result = accumulatorOf(input);
    if (in[1].dtype != (isFloat(input) ? input : DType::I8) || in[2].dtype != result)
        reject("an input of {} cannot take weights of {} and a bias of {}", toString(input), toString(in[1].dtype),
               toString(in[2].dtype));
    checkZeroPoint(in.attrs, "input_zp", input);
    checkZeroPoint(in.attrs, "weight_zp", in[1].dtype);
    if (in[2].shape != Shape{1}) ops::expectShape(in, 2, {shape[3]});
    return {result, shape};
}

void expectChannels(const Operands& in, int64_t weightAxis) {
    if (in.ranked(1, 4).size(weightAxis) != narrowOperand(in, 4).size(3))
        reject("weights {} do not fit the input {}", toString(in[1]), toString(in[0]));
}

Window convolutionWindow(const Attrs& attrs, const Shape& weight) { return windowOf(attrs, {weight[1], weight[2]}); }
Window depthwiseWindow(const Attrs& attrs, const Shape& weight) { return windowOf(attrs, {weight[0], weight[1]}); }

/// `weight` is OHWI, with one input channel for each group when depthwise.
Tensors convolveFloats(const Call& call, const Tensor& image, const Tensor& weight, const Window& window,
                       int64_t groups) {
    const Type& type = call.type();
    const Tensor result =
        convolve(permute(image, kToChannelsFirst), permute(weight, kToChannelsFirst),
                 broadcast(call[2], {type.shape[3]}), window, groups, reordered(type.shape, kToChannelsFirst));
    return {storedAs(permute(result, kToChannelsLast), type)};
}

Tensors convolveImage(const Call& call, const Tensor& image, const Tensor& weight, const Window& window) {
    if (isFloat(image.dtype())) return convolveFloats(call, image, weight, window, 1);
    return {convolveCodes({image, call.attrs.integer("input_zp")}, {weight, call.attrs.integer("weight_zp")}, call[2],
                          window, {call.type()})};
}

Types inferConv(const Operands& in) {
    expectChannels(in, 3);
    return {weightedResult(in, windowedShape(in[0], convolutionWindow(in.attrs, in[1].shape), in[1].shape[0]))};
}

Types inferDepthwise(const Operands& in) {
    expectChannels(in, 2);
    return {weightedResult(
        in, windowedShape(in[0], depthwiseWindow(in.attrs, in[1].shape), in[1].shape[2] * in[1].shape[3]))};
}

Tensors evalDepthwise(const Call& call) {
    const Shape& weight = call[1].shape();
    const Window window = depthwiseWindow(call.attrs, weight);
    if (isFloat(call[0].dtype()))
        return convolveFloats(call, call[0],
                              permute(call[1].reshaped({weight[0], weight[1], weight[2] * weight[3], 1}), {2, 0, 1, 3}),
                              window, weight[2]);
    return {convolveCodesDepthwise({call[0], call.attrs.integer("input_zp")},
                                   {call[1], call.attrs.integer("weight_zp")}, call[2], window, {call.type()})};
}

/// A transposed convolution is a plain one, with the kernel mirrored, over the input spread out by the stride.
Window spreadWindow(const Attrs& attrs, const Shape& weight) {
    const Ints pad = listOf(attrs, "out_pad", 4);
    return {.kernel = {weight[1], weight[2]},
            .padBefore = {weight[1] - 1 + pad[0], weight[2] - 1 + pad[2]},
            .padAfter = {weight[1] - 1 + pad[1], weight[2] - 1 + pad[3]}};
}

Types inferTransposeConv(const Operands& in) {
    expectChannels(in, 3);
    const Type input = in[0].withShape(spreadShape(in[0].shape, 1, listOf(in.attrs, "stride", 2)));
    return {weightedResult(in, windowedShape(input, spreadWindow(in.attrs, in[1].shape), in[1].shape[0]))};
}

Tensors evalTransposeConv(const Call& call) {
    const Tensor zero = Tensor::ofInts(call[0].dtype(), {call.attrs.integer("input_zp")});
    return convolveImage(call, spread(call[0], 1, call.attrs.ints("stride"), zero), flip(call[1], {1, 2}),
                         spreadWindow(call.attrs, call[1].shape()));
}

Types inferMatmul(const Operands& in) {
    const Type &a = narrowOperand(in, 3), &b = in.ranked(1, 3);
    if (a.dtype != b.dtype || a.size(0) != b.size(0) || a.size(2) != b.size(1))
        reject("{} and {} cannot be multiplied", toString(a), toString(b));
    for (const char* name : {"a_zp", "b_zp"}) checkZeroPoint(in.attrs, name, a.dtype);
    return {{a.dtype == DType::BF16 ? DType::F32 : accumulatorOf(a.dtype), {a.size(0), a.size(1), b.size(2)}}};
}

Tensors evalMatmul(const Call& call) {
    if (isFloat(call[0].dtype())) return {storedAs(multiplyMatrices(call[0], call[1]), call.type())};
    return {multiplyBatches({call[0], call.attrs.integer("a_zp")}, {call[1], call.attrs.integer("b_zp")},
                            call.type().dtype)};
}

// Pools and reductions

Window poolWindow(const Attrs& attrs) { return windowOf(attrs, listOf(attrs, "kernel", 2)); }

Types inferPool(const Operands& in) {
    const Window window = poolWindow(in.attrs);
    window.requireNarrowPadding();
    for (const char* name : {"input_zp", "output_zp"})
        if (in.attrs.has(name)) checkZeroPoint(in.attrs, name, in[0].dtype);
    return {in[0].withShape(windowedShape(narrowOperand(in, 4), window, in[0].size(3)))};
}

template <class Fold, class Finish> Tensors poolAs(const Call& call, double initial, Fold fold, Finish finish) {
    // Floats hold every 16-bit code exactly, and doubles every sum of them.
    const Tensor x = call[0].to(DType::F32);
    const Window window = poolWindow(call.attrs);
    Tensor result(Type{DType::F32, call.type().shape});
    pool(x.values<float>(), result.edit<float>(), x.shape(), windowSpans(window, 0, x.shape()[1]),
         windowSpans(window, 1, x.shape()[2]), initial, fold, [&](double value, Span rows, Span columns) {
             return static_cast<float>(finish(value, rows.count() * columns.count()));
         });
    return {storedAs(result, call.type())};
}

Tensors evalAvgPool(const Call& call) {
    const auto add = [](double& sum, float value, int64_t) { sum += value; };
    const DType dtype = call.type().dtype;
    if (isFloat(dtype))
        return poolAs(call, 0, add, [](double sum, int64_t count) { return sum / static_cast<double>(count); });
    const int64_t from = call.attrs.integer("input_zp"), to = call.attrs.integer("output_zp");
    return poolAs(call, 0, add, [=](double sum, int64_t count) {
        // The specification divides by multiplying with a reciprocal that is slightly too large.
        const auto bits = static_cast<int32_t>(std::bit_width(static_cast<uint64_t>(count - 1)));
        const Multiplier reciprocal{static_cast<int32_t>((((int64_t{1} << 30) + 1) << bits) / count), 30 + bits};
        return std::clamp(rescale<Rounding::Single>(static_cast<int64_t>(sum) - from * count, reciprocal) + to,
                          lowestOf(dtype), highestOf(dtype));
    });
}

Tensors evalMaxPool(const Call& call) {
    if (call[0].dtype() == DType::I8) return {maxPoolCodes(call[0], poolWindow(call.attrs), call.type())};
    return poolAs(
        call, -INFINITY,
        [](double& best, float value, int64_t) { best = value > best || std::isnan(value) ? value : best; },
        [](double best, int64_t) { return best; });
}

Types inferReduce(const Operands& in) {
    if (in[0].count() == 0) reject("the input is empty");
    return {in[0].withShape(
        reducedShape(in[0].shape, {normalAxis(in.attrs.integer("axis"), in[0].rank())}, /*keepAxes=*/true))};
}

Types inferLogicalReduce(const Operands& in) {
    boolOperand(in);
    return inferReduce(in);
}

template <class Function> OpDef::Eval reducing(Function function) {
    return [=](const Call& call) {
        const Ints axes{normalAxis(call.attrs.integer("axis"), call.type().rank())};
        const auto reduceAs = [&]<class T>(T) { return reduce<T>(call[0], axes, call.type(), function); };
        if (call.type().dtype == DType::I8) return Tensors{reduceAs(int8_t{})};
        return Tensors{call.type().dtype == DType::I32 ? reduceAs(int32_t{})
                                                       : inWorkingType(call.type().dtype, reduceAs)};
    };
}

Types inferArgmax(const Operands& in) {
    Shape shape = inferReduce(in)[0].shape;
    shape.erase(shape.begin() + normalAxis(in.attrs.integer("axis"), in[0].rank()));
    return {{DType::I32, shape}};
}

/// As an edge op states it.
Attrs alongAxis(const Call& call) { return {{"dim", call.attrs.integer("axis")}}; }

OpDef::Eval largest() {
    return reducing([](auto row) { return largestOf(row); });
}
OpDef::Eval smallest() {
    return reducing([](auto row) { return *smallestIn(row); });
}

} // namespace

const Type& boolOperand(const Operands& in) {
    if (in[0].dtype != DType::Bool) reject("the input is {}, expected bool", toString(in[0]));
    return in[0];
}

void checkZeroPoint(const Attrs& attrs, const char* name, DType codes) {
    const int64_t value = attrs.integer(name);
    if (codes != DType::I8 && value != 0) reject("only i8 may have a zero point");
    if (value < INT8_MIN || value > INT8_MAX) reject("zero point {} does not fit i8", value);
}

bool sumsCodes(const Node& node) { return (node.is(kConv) || node.is(kDepthwiseConv)) && !isFloat(node.type().dtype); }

Tensor sumsRescaled(const Node& convolution, const Tensors& operands, const Node& rescale, NodeMemo* memo) {
    const Attrs& attrs = convolution.attrs;
    const Codes input{operands[0], attrs.integer("input_zp")}, weight{operands[1], attrs.integer("weight_zp")};
    const auto result = remembered(memo, [&] { return Summed{rescale.type(), rescalingOf(rescale.attrs)}; });
    if (convolution.is(kConv))
        return convolveCodes(input, weight, operands[2], convolutionWindow(attrs, operands[1].shape()), *result);
    return convolveCodesDepthwise(input, weight, operands[2], depthwiseWindow(attrs, operands[1].shape()), *result);
}

DType accumulatorOf(DType input) {
    if (isFloat(input)) return input;
    return input == DType::I16 ? DType::I48 : DType::I32;
}

const OpDef kConv{"tosa.CONV2D", "input weight bias | pad=[0,0,0,0] stride=[1,1] dilation=[1,1] input_zp=0 weight_zp=0",
                  0, inferConv, [](const Call& call) {
                      return convolveImage(call, call[0], call[1], convolutionWindow(call.attrs, call[1].shape()));
                  }};
const OpDef kDepthwiseConv{"tosa.DEPTHWISE_CONV2D",
                           "input weight bias | pad=[0,0,0,0] stride=[1,1] dilation=[1,1] input_zp=0 weight_zp=0", 0,
                           inferDepthwise, evalDepthwise};
const OpDef kTransposeConv{"tosa.TRANSPOSE_CONV2D",
                           "input weight bias | out_pad=[0,0,0,0] stride=[1,1] input_zp=0 weight_zp=0", 0,
                           inferTransposeConv, evalTransposeConv};
const OpDef kMatmul{"tosa.MATMUL", "a b | a_zp=0 b_zp=0", 0, inferMatmul, evalMatmul};
const OpDef kAvgPool{"tosa.AVG_POOL2D", "input | kernel stride=[1,1] pad=[0,0,0,0] input_zp=0 output_zp=0", 0,
                     inferPool, evalAvgPool};
const OpDef kMaxPool{"tosa.MAX_POOL2D", "input | kernel stride=[1,1] pad=[0,0,0,0]", 0, inferPool, evalMaxPool};
const OpDef kReduceAll{"tosa.REDUCE_ALL", "input | axis", 0, inferLogicalReduce, smallest()};
const OpDef kReduceAny{"tosa.REDUCE_ANY", "input | axis", 0, inferLogicalReduce, largest()};
const OpDef kReduceMax{"tosa.REDUCE_MAX", "input | axis", 0, inferReduce, largest()};
const OpDef kReduceMin{"tosa.REDUCE_MIN", "input | axis", 0, inferReduce, smallest()};
const OpDef kReduceSum{"tosa.REDUCE_SUM", "input | axis", 0, inferReduce,
                       reducing([](auto row) { return sumOf(row); })};
const OpDef kReduceProduct{
    "tosa.REDUCE_PRODUCT", "input | axis", 0,
    [](const Operands& in) { return ops::floatOperand(in, 0), inferReduce(in); },
    [](const Call& call) { return edge::kProd.eval({alongAxis(call), call.inputs, call.outputs}); }};
const OpDef kArgmax{"tosa.ARGMAX", "input | axis", 0, inferArgmax,
                    [](const Call& call) { return edge::kArgmax.eval({alongAxis(call), call.inputs, call.outputs}); }};

} // namespace dg::tosa

dg::ops::OpList dg::ops::tosaTensorOps() {
    using namespace tosa;
    return {&kConv,      &kDepthwiseConv, &kTransposeConv, &kMatmul,    &kAvgPool,       &kMaxPool, &kReduceAll,
            &kReduceAny, &kReduceMax,     &kReduceMin,     &kReduceSum, &kReduceProduct, &kArgmax};
}
