#include "engine/targets/neutron/emitters.h"

#include "engine/kernels/movement.h"
#include "engine/kernels/quantize.h"
#include "engine/ops/tflite/tflite.h"
#include "engine/targets/neutron/neutron.h"

#include <cmath>

namespace dg::neutron {

const Dialect kTflite{&tfl::kReshape, &tfl::kTranspose, "perm", true};

namespace {

const OpDef& counterpartOf(const Site& site) {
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
    return *counterparts.at(site.node.op);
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
Value paddedImage(Lowering& out, const Site& site, const kernels::Window& window, int64_t code) {
    const Value image = out.operand(site, 0);
    if (!window.pads()) return image;
    return padded(out, image, {0, window.padBefore[0], window.padBefore[1], 0},
                  {0, window.padAfter[0], window.padAfter[1], 0}, code);
}

/// Restated at exactly the scale that TFLite assumes; zeros if there is none.
Tensor biasOf(const Site& site) {
    const auto at = edge::weightedOperands(site.node);
    const Type type{
        DType::I32, {at.channels}, share(biasQuantFor(*site.quant(at.weight), site.quant(at.input)->scale(), 1))};
    return site.has(at.bias) ? site.constant(at.bias)->retyped(type) : Tensor(type);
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

Value emitTransposed(Lowering& out, const Site& site) {
    const kernels::Window window = edge::convolutionWindow(site.attrs(), site.shape(1));
    const Shape result = inLayout(site, site.node.type().shape);
    Shape unpadded = result;
    for (const size_t axis : {0, 1})
        unpadded[axis + 1] = std::max((site.shape(0)[axis + 2] - 1) * window.stride[axis] + window.kernel[axis],
                                      result[axis + 1] + window.padBefore[axis]);
    const Value image = out.operand(site, 0), filter = out.constant(out.constantOperand(site, 1, {1, 2, 3, 0}));
    const Value whole = out.add(tfl::kTransposeConv, {filter, image, out.constant(biasOf(site))},
                                {{"output_shape", unpadded},
                                 {"stride_h", window.stride[0]},
                                 {"stride_w", window.stride[1]},
                                 {"quant", site.resultQuant()}});
    return cropped(out, whole, {0, window.padBefore[0], window.padBefore[1], 0}, result);
}

Value emitPool(Lowering& out, const Site& site, const OpDef& op, int64_t paddingCode) {
    const kernels::Window window = poolWindowAt(site);
    return out.add(op, {paddedImage(out, site, window, paddingCode)},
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

kernels::Window poolWindowAt(const Site& site) {
    if (!site.node.is(edge::kAdaptiveAvgPool)) return edge::poolWindow(site.attrs());
    const Type &from = site.type(0), &to = site.node.type();
    const Ints size{from.size(-2) / to.size(-2), from.size(-1) / to.size(-1)};
    return {size, size};
}

Value emitConvolution(Lowering& out, const Site& site) {
    if (site.attrs().flag("transposed")) return emitTransposed(out, site);
    const kernels::Window window = edge::convolutionWindow(site.attrs(), site.shape(1));
    const Value image = paddedImage(out, site, window, site.quant(0)->zeroPoint());
    const Attrs attrs{{"stride_h", window.stride[0]},
                      {"stride_w", window.stride[1]},
                      {"dilation_h", window.dilation[0]},
                      {"dilation_w", window.dilation[1]},
                      {"quant", site.resultQuant()}};
    const int64_t groups = site.attrs().integer("groups"), depth = site.shape(1)[1];
    if (groups > 1 && depth == 1 && site.shape(1)[0] == groups)
        return out.add(tfl::kDepthwiseConv,
                       {image, out.constant(out.constantOperand(site, 1, {1, 2, 3, 0})), out.constant(biasOf(site))},
                       attrs);
    // Neutron is not known to take a CONV_2D with groups, so each group gets its own.
    const Tensor filter = out.constantOperand(site, 1, kernels::kToChannelsLast), bias = biasOf(site);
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

Value emitFullyConnected(Lowering& out, const Site& site) {
    const auto at = edge::weightedOperands(site.node);
    const Value rows = out.operand(site, at.input), filter = out.constant(out.constantOperand(site, at.weight, {1, 0}));
    return out.add(tfl::kFullyConnected, {rows, filter, out.constant(biasOf(site))}, {{"quant", site.resultQuant()}});
}

Value emitBatchMatmul(Lowering& out, const Site& site) {
    return out.add(tfl::kBatchMatmul, {out.operand(site, 0), out.operand(site, 1)}, {{"quant", site.resultQuant()}});
}

Value emitAveragePool(Lowering& out, const Site& site) {
    return emitPool(out, site, tfl::kAveragePool, site.quant(0)->zeroPoint());
}

Value emitMaxPool(Lowering& out, const Site& site) { return emitPool(out, site, tfl::kMaxPool, INT8_MIN); }

Value emitResize(Lowering& out, const Site& site) {
    const Attrs size{{"size", Ints{site.node.type().size(2), site.node.type().size(3)}}};
    if (site.node.is(edge::kUpsampleNearest)) return out.add(tfl::kResizeNearest, {out.operand(site, 0)}, size);
    const bool aligned = site.attrs().flag("align_corners");
    return out.add(tfl::kResizeBilinear, {out.operand(site, 0)},
                   size.with("align_corners", aligned).with("half_pixel_centers", !aligned));
}

Value emitReduction(Lowering& out, const Site& site) {
    const Reduction reduction = reductionOperand(out, site);
    return out.add(
        counterpartOf(site), {reduction.operand},
        {{"axes", reduction.axes}, {"keep_dims", site.attrs().flag("keepdim")}, {"quant", site.resultQuant()}});
}

Value emitSoftmax(Lowering& out, const Site& site) {
    // The rule saw the layout in the whole graph. Within the partition it may differ, so the axis is moved if need be.
    const int64_t rank = site.type(0).rank();
    Ints order = kernels::identityOrder(rank);
    std::swap(order[axisInLayout(site.attrs().integer("dim"), rank, site.channelsLast())], order.back());
    return out.transposed(
        out.add(tfl::kSoftmax, {out.transposed(out.operand(site, 0), order)}, {{"quant", site.resultQuant()}}), order);
}

Value emitClamp(Lowering& out, const Site& site) {
    const edge::Bounds bounds = edge::clampBounds(site.node);
    Value value = out.operand(site, 0);
    if (const OpDef* relu = reluFor(bounds)) return out.add(*relu, {value}, {{"quant", site.resultQuant()}});
    for (const auto& [op, bound] : {std::pair{&tfl::kMaximum, bounds.min}, {&tfl::kMinimum, bounds.max}})
        if (std::isfinite(bound))
            value = out.add(*op, {value, codeLike(out, value, kernels::quantize(bound, *site.quant(0)))});
    return out.reshaped(value, inLayout(site, site.node.type().shape));
}

Value emitElementwise(Lowering& out, const Site& site) {
    Values operands;
    for (size_t i = 0; site.has(i); ++i) operands.push_back(out.operand(site, i));
    if (site.node.is(edge::kMaximum) || site.node.is(edge::kMinimum)) return out.add(counterpartOf(site), operands);
    Attrs attrs{{"quant", site.resultQuant()}};
    if (site.node.is(edge::kLeakyRelu)) attrs.set("alpha", site.attrs().number("negative_slope"));
    return out.add(counterpartOf(site), operands, attrs);
}

Value emitNeg(Lowering& out, const Site& site) {
    const Value value = out.operand(site, 0);
    const Value difference =
        out.add(tfl::kSub, {codeLike(out, value, site.quant(0)->zeroPoint()), value}, {{"quant", site.resultQuant()}});
    return out.reshaped(difference, out.shape(value));
}

Value emitPrelu(Lowering& out, const Site& site) {
    Shape perChannel(site.type(0).rank(), 1);
    if (perChannel.size() > 1) perChannel[1] = site.type(1).count();
    const Tensor slopes = out.constantOperand(site, 1, kernels::identityOrder(site.type(1).rank()));
    return out.add(tfl::kPrelu, {out.operand(site, 0), out.constant(slopes.reshaped(inLayout(site, perChannel)))},
                   {{"quant", site.resultQuant()}});
}

Value emitView(Lowering& out, const Site& site) {
    return out.add(tfl::kReshape, {out.operand(site, 0)},
                   {{"shape", inLayout(site, site.node.type().shape)}, {"quant", site.resultQuant()}});
}

Value emitPermute(Lowering& out, const Site& site) {
    return out.add(tfl::kTranspose, {out.operand(site, 0)},
                   {{"perm", kernels::checkedOrder(site.attrs().ints("dims"), site.type(0).rank())}});
}

Value emitCat(Lowering& out, const Site& site) {
    Values parts;
    for (size_t i = 0; site.has(i); ++i) parts.push_back(out.operand(site, i));
    return out.add(tfl::kConcatenation, parts,
                   {{"axis", axisInLayout(site.attrs().integer("dim"), site.type(0).rank(), site.channelsLast())}});
}

Value emitSlice(Lowering& out, const Site& site) {
    const edge::SliceRange range = edge::sliceRange(site.attrs(), site.type(0));
    Ints begin(site.type(0).rank());
    begin[range.axis] = range.start;
    return out.add(tfl::kSlice, {out.operand(site, 0)},
                   {{"begin", inLayout(site, begin)}, {"size", inLayout(site, site.node.type().shape)}});
}

Value emitPad(Lowering& out, const Site& site) {
    const edge::Padding padding = edge::padAmounts(site.attrs(), site.type(0).rank());
    const Ints before = inLayout(site, padding.before), after = inLayout(site, padding.after);
    if (site.node.is(edge::kBorderPad))
        return out.add(tfl::kMirrorPad, {out.operand(site, 0)}, {{"paddings", interleaved(before, after)}});
    return padded(out, out.operand(site, 0), before, after,
                  kernels::quantize(site.attrs().number("value"), *site.quant(0)));
}

} // namespace dg::neutron
