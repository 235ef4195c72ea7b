#include "engine/targets/neutron/emitters.h"

#include "engine/kernels/movement.h"
#include "engine/kernels/quantize.h"
#include "engine/ops/tflite/tflite.h"
#include "engine/targets/neutron/neutron.h"

#include <cmath>

namespace dg::neutron {

const Dialect kTflite{&tfl::kReshape, &tfl::kTranspose, "perm", true};

namespace {

const OpDef& counterpartOf(const OpView& op) {
    using namespace edge;
    static const std::map<const OpDef*, const OpDef*> counterparts = {{&kAdd, &tfl::kAdd},
                                                                      {&kSub, &tfl::kSub},
                                                                      {&kMul, &tfl::kMul},
                                                                      {&kMaximum, &tfl::kMaximum},
                                                                      {&kMinimum, &tfl::kMinimum},
                                                                      {&kSigmoid, &tfl::kLogistic},
                                                                      {&kTanh, &tfl::kTanh},
                                                                      {&kAbs, &tfl::kAbs},
                                                                      {&kExp, &tfl::kExp},
                                                                      {&kLog, &tfl::kLog},
                                                                      {&kRsqrt, &tfl::kRsqrt},
                                                                      {&kHardswish, &tfl::kHardSwish},
                                                                      {&kLeakyRelu, &tfl::kLeakyRelu},
                                                                      {&kMean, &tfl::kMean},
                                                                      {&kSum, &tfl::kSum},
                                                                      {&kAmax, &tfl::kReduceMax},
                                                                      {&kAmin, &tfl::kReduceMin}};
    return *counterparts.at(op.node.op);
}

/// One code at the scale of `like`.
Value codeLike(Lowering& out, Value like, int64_t code) {
    return out.constant(Tensor::ofInts(DType::I8, {code}).retyped(out.type(like).withShape({1})));
}

Value padded(Lowering& out, Value value, const Ints& before, const Ints& after, int64_t code) {
    const Ints paddings = interleaved(before, after);
    if (code == out.type(value).quant->zeroPoint()) return out.add(tfl::kPad, {value}, {{"paddings", paddings}});
    return out.add(tfl::kPadV2, {value, codeLike(out, value, code)}, {{"paddings", paddings}});
}

/// Windows always use VALID padding, with the padding as an operator of its own.
Value paddedImage(Lowering& out, const OpView& op, const kernels::Window& window, int64_t code) {
    const Value image = out.operand(op, 0);
    if (!window.pads()) return image;
    return padded(out, image, {0, window.padBefore[0], window.padBefore[1], 0},
                  {0, window.padAfter[0], window.padAfter[1], 0}, code);
}

/// Restated at exactly the scale that TFLite assumes; zeros if there is none.
Tensor biasOf(const OpView& op) {
    const auto at = edge::weightedOperands(op.node);
    const Type type{
        DType::I32, {at.channels}, share(biasQuantFor(*op.quant(at.weight), op.quant(at.input)->scale(), 1))};
    return op.has(at.bias) ? op.constant(at.bias)->retyped(type) : Tensor(type);
}

Value cropped(Lowering& out, Value value, const Ints& begin, const Shape& size) {
    return size == out.shape(value) ? value : out.add(tfl::kSlice, {value}, {{"begin", begin}, {"size", size}});
}

/// One of `parts` equal runs of a weight's or a bias's output channels, with their scales.
Value channelsOf(Lowering& out, const Tensor& all, int64_t index, int64_t parts) {
    const int64_t count = all.shape()[0] / parts;
    Quant quant = *all.type().quant;
    if (quant.perChannel()) {
        quant.scales = {quant.scales.begin() + index * count, quant.scales.begin() + (index + 1) * count};
        quant.zeroPoints.resize(count);
    }
    const Tensor part = kernels::slice(all, 0, index * count, count);
    return out.constant(part.retyped({part.dtype(), part.shape(), share(std::move(quant))}));
}

Value emitTransposed(Lowering& out, const OpView& op) {
    const kernels::Window window = edge::convolutionWindow(op.attrs(), op.shape(1));
    const Shape result = inLayout(op, op.node.type().shape);
    Shape unpadded = result;
    for (const size_t axis : {0, 1})
        unpadded[axis + 1] = std::max((op.shape(0)[axis + 2] - 1) * window.stride[axis] + window.kernel[axis],
                                      result[axis + 1] + window.padBefore[axis]);
    const Value image = out.operand(op, 0), filter = out.constant(out.constantOperand(op, 1, {1, 2, 3, 0}));
    const Value whole = out.add(tfl::kTransposeConv, {filter, image, out.constant(biasOf(op))},
                                {{"output_shape", unpadded},
                                 {"stride_h", window.stride[0]},
                                 {"stride_w", window.stride[1]},
                                 {"quant", op.resultQuant()}});
    return cropped(out, whole, {0, window.padBefore[0], window.padBefore[1], 0}, result);
}

Value emitPool(Lowering& out, const OpView& op, const OpDef& pool, int64_t paddingCode) {
    const kernels::Window window = poolWindowAt(op);
    return out.add(pool, {paddedImage(out, op, window, paddingCode)},
                   {{"filter_h", window.kernel[0]},
                    {"filter_w", window.kernel[1]},
                    {"stride_h", window.stride[0]},
                    {"stride_w", window.stride[1]}});
}

} // namespace

const OpDef* reluFor(edge::Bounds bounds) {
    using edge::Bounds;
    if (bounds == Bounds{0, INFINITY}) return &tfl::kRelu;
    if (bounds == Bounds{0, 6}) return &tfl::kRelu6;
    if (bounds == Bounds{0, 1}) return &tfl::kRelu0To1;
    return bounds == Bounds{-1, 1} ? &tfl::kReluN1To1 : nullptr;
}

kernels::Window poolWindowAt(const OpView& op) {
    if (!op.node.is(edge::kAdaptiveAvgPool)) return edge::poolWindow(op.attrs());
    const Type &from = op.type(0), &to = op.node.type();
    const Ints size{from.size(-2) / to.size(-2), from.size(-1) / to.size(-1)};
    return {size, size};
}

Value emitConvolution(Lowering& out, const OpView& op) {
    if (op.attrs().flag("transposed")) return emitTransposed(out, op);
    const kernels::Window window = edge::convolutionWindow(op.attrs(), op.shape(1));
    const Value image = paddedImage(out, op, window, op.quant(0)->zeroPoint());
    const Attrs attrs{{"stride_h", window.stride[0]},
                      {"stride_w", window.stride[1]},
                      {"dilation_h", window.dilation[0]},
                      {"dilation_w", window.dilation[1]},
                      {"quant", op.resultQuant()}};
    const int64_t groups = op.attrs().integer("groups"), depth = op.shape(1)[1];
    if (groups > 1 && depth == 1 && op.shape(1)[0] == groups)
        return out.add(tfl::kDepthwiseConv,
                       {image, out.constant(out.constantOperand(op, 1, {1, 2, 3, 0})), out.constant(biasOf(op))},
                       attrs);
    // Neutron is not known to take a CONV_2D with groups, so each group gets its own.
    const Tensor filter = out.constantOperand(op, 1, kernels::kToChannelsLast), bias = biasOf(op);
    Shape share = out.shape(image);
    share[3] = depth;
    Values parts;
    for (int64_t group = 0; group < groups; ++group)
        parts.push_back(out.add(tfl::kConv,
                                {cropped(out, image, {0, 0, 0, group * depth}, share),
                                 channelsOf(out, filter, group, groups), channelsOf(out, bias, group, groups)},
                                attrs));
    return groups == 1 ? parts.front() : out.add(tfl::kConcatenation, parts, {{"axis", 3}});
}

Value emitFullyConnected(Lowering& out, const OpView& op) {
    const auto at = edge::weightedOperands(op.node);
    const Value rows = out.operand(op, at.input), filter = out.constant(out.constantOperand(op, at.weight, {1, 0}));
    return out.add(tfl::kFullyConnected, {rows, filter, out.constant(biasOf(op))}, {{"quant", op.resultQuant()}});
}

Value emitBatchMatmul(Lowering& out, const OpView& op) {
    return out.add(tfl::kBatchMatmul, {out.operand(op, 0), out.operand(op, 1)}, {{"quant", op.resultQuant()}});
}

Value emitAveragePool(Lowering& out, const OpView& op) {
    return emitPool(out, op, tfl::kAveragePool, op.quant(0)->zeroPoint());
}

Value emitMaxPool(Lowering& out, const OpView& op) { return emitPool(out, op, tfl::kMaxPool, INT8_MIN); }

Value emitResize(Lowering& out, const OpView& op) {
    const Attrs size{{"size", Ints{op.node.type().size(2), op.node.type().size(3)}}};
    if (op.node.is(edge::kUpsampleNearest)) return out.add(tfl::kResizeNearest, {out.operand(op, 0)}, size);
    const bool aligned = op.attrs().flag("align_corners");
    return out.add(tfl::kResizeBilinear, {out.operand(op, 0)},
                   size.with("align_corners", aligned).with("half_pixel_centers", !aligned));
}

Value emitReduction(Lowering& out, const OpView& op) {
    const Reduction reduction = reductionOperand(out, op);
    return out.add(counterpartOf(op), {reduction.operand},
                   {{"axes", reduction.axes}, {"keep_dims", op.attrs().flag("keepdim")}, {"quant", op.resultQuant()}});
}

Value emitSoftmax(Lowering& out, const OpView& op) {
    // The rule saw the layout in the whole graph. Within the partition it may differ, so the axis is moved if need be.
    const int64_t rank = op.type(0).rank();
    Ints order = kernels::identityOrder(rank);
    std::swap(order[axisInLayout(op.attrs().integer("dim"), rank, op.channelsLast())], order.back());
    return out.transposed(
        out.add(tfl::kSoftmax, {out.transposed(out.operand(op, 0), order)}, {{"quant", op.resultQuant()}}), order);
}

Value emitClamp(Lowering& out, const OpView& op) {
    const edge::Bounds bounds = edge::clampBounds(op.node);
    Value value = out.operand(op, 0);
    if (const OpDef* relu = reluFor(bounds)) return out.add(*relu, {value}, {{"quant", op.resultQuant()}});
    for (const auto& [limiter, bound] : {std::pair{&tfl::kMaximum, bounds.min}, {&tfl::kMinimum, bounds.max}})
        if (std::isfinite(bound))
            value = out.add(*limiter, {value, codeLike(out, value, kernels::quantize(bound, *op.quant(0)))});
    return out.reshaped(value, inLayout(op, op.node.type().shape));
}

Value emitElementwise(Lowering& out, const OpView& op) {
    Values operands;
    for (size_t i = 0; op.has(i); ++i) operands.push_back(out.operand(op, i));
    if (op.node.is(edge::kMaximum) || op.node.is(edge::kMinimum)) return out.add(counterpartOf(op), operands);
    Attrs attrs{{"quant", op.resultQuant()}};
    if (op.node.is(edge::kLeakyRelu)) attrs.set("alpha", op.attrs().number("negative_slope"));
    return out.add(counterpartOf(op), operands, attrs);
}

Value emitNeg(Lowering& out, const OpView& op) {
    const Value value = out.operand(op, 0);
    const Value difference =
        out.add(tfl::kSub, {codeLike(out, value, op.quant(0)->zeroPoint()), value}, {{"quant", op.resultQuant()}});
    return out.reshaped(difference, out.shape(value));
}

Value emitPrelu(Lowering& out, const OpView& op) {
    Shape perChannel(op.type(0).rank(), 1);
    if (perChannel.size() > 1) perChannel[1] = op.type(1).count();
    const Tensor slopes = out.constantOperand(op, 1, kernels::identityOrder(op.type(1).rank()));
    return out.add(tfl::kPrelu, {out.operand(op, 0), out.constant(slopes.reshaped(inLayout(op, perChannel)))},
                   {{"quant", op.resultQuant()}});
}

Value emitView(Lowering& out, const OpView& op) {
    return out.add(tfl::kReshape, {out.operand(op, 0)},
                   {{"shape", inLayout(op, op.node.type().shape)}, {"quant", op.resultQuant()}});
}

Value emitPermute(Lowering& out, const OpView& op) {
    return out.add(tfl::kTranspose, {out.operand(op, 0)},
                   {{"perm", kernels::checkedOrder(op.attrs().ints("dims"), op.type(0).rank())}});
}

Value emitCat(Lowering& out, const OpView& op) {
    Values parts;
    for (size_t i = 0; op.has(i); ++i) parts.push_back(out.operand(op, i));
    return out.add(tfl::kConcatenation, parts,
                   {{"axis", axisInLayout(op.attrs().integer("dim"), op.type(0).rank(), op.channelsLast())}});
}

Value emitSlice(Lowering& out, const OpView& op) {
    const edge::SliceRange range = edge::sliceRange(op.attrs(), op.type(0));
    Ints begin(op.type(0).rank());
    begin[range.axis] = range.start;
    return out.add(tfl::kSlice, {out.operand(op, 0)},
                   {{"begin", inLayout(op, begin)}, {"size", inLayout(op, op.node.type().shape)}});
}

Value emitPad(Lowering& out, const OpView& op) {
    const edge::Padding padding = edge::padAmounts(op.attrs(), op.type(0).rank());
    const Ints before = inLayout(op, padding.before), after = inLayout(op, padding.after);
    if (op.node.is(edge::kBorderPad))
        return out.add(tfl::kMirrorPad, {out.operand(op, 0)}, {{"paddings", interleaved(before, after)}});
    return padded(out, out.operand(op, 0), before, after, kernels::quantize(op.attrs().number("value"), *op.quant(0)));
}

} // namespace dg::neutron
