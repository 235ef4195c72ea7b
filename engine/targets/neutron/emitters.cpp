#include "engine/targets/neutron/emitters.h"

#include "engine/kernels/movement.h"
#include "engine/kernels/quantize.h"
#include "engine/ops/tflite.h"
#include "engine/targets/neutron/neutron.h"

#include <cmath>

namespace dg::neutron {

const Dialect kTflite{&tfl::kReshape, &tfl::kTranspose, "perm", true};

namespace {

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
Value biasOf(Lowering& out, const Site& site) {
    const auto at = edge::weightedOperands(site.node);
    const Type type{
        DType::I32, {at.channels}, share(biasQuantFor(*site.quant(at.weight), site.quant(at.input)->scale(), 1))};
    return out.constant(site.has(at.bias) ? site.constant(at.bias)->retyped(type) : Tensor(type));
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
    const kernels::Window window = edge::convolutionWindow(site.attrs(), site.shape(1));
    const bool depthwise = site.attrs().integer("groups") > 1;
    const Value image = paddedImage(out, site, window, site.quant(0)->zeroPoint());
    const Value filter =
        out.constant(out.constantOperand(site, 1, depthwise ? Ints{1, 2, 3, 0} : kernels::kToChannelsLast));
    return out.add(depthwise ? tfl::kDepthwiseConv : tfl::kConv, {image, filter, biasOf(out, site)},
                   {{"stride_h", window.stride[0]},
                    {"stride_w", window.stride[1]},
                    {"dilation_h", window.dilation[0]},
                    {"dilation_w", window.dilation[1]},
                    {"quant", site.resultQuant()}});
}

Value emitFullyConnected(Lowering& out, const Site& site) {
    const auto at = edge::weightedOperands(site.node);
    const Value rows = out.operand(site, at.input), filter = out.constant(out.constantOperand(site, at.weight, {1, 0}));
    return out.add(tfl::kFullyConnected, {rows, filter, biasOf(out, site)}, {{"quant", site.resultQuant()}});
}

Value emitAveragePool(Lowering& out, const Site& site) {
    return emitPool(out, site, tfl::kAveragePool, site.quant(0)->zeroPoint());
}

Value emitMaxPool(Lowering& out, const Site& site) { return emitPool(out, site, tfl::kMaxPool, INT8_MIN); }

Value emitMean(Lowering& out, const Site& site) {
    const Reduction reduction = reductionOperand(out, site);
    return out.add(
        tfl::kMean, {reduction.operand},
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
    static const std::map<const OpDef*, const OpDef*> counterparts = {{&edge::kAdd, &tfl::kAdd},
                                                                      {&edge::kSub, &tfl::kSub},
                                                                      {&edge::kMul, &tfl::kMul},
                                                                      {&edge::kSigmoid, &tfl::kLogistic},
                                                                      {&edge::kTanh, &tfl::kTanh}};
    Values operands;
    for (size_t i = 0; site.has(i); ++i) operands.push_back(out.operand(site, i));
    return out.add(*counterparts.at(site.node.op), operands, {{"quant", site.resultQuant()}});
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
    return padded(out, out.operand(site, 0), inLayout(site, padding.before), inLayout(site, padding.after),
                  kernels::quantize(site.attrs().number("value"), *site.quant(0)));
}

} // namespace dg::neutron
