#include "engine/kernels/movement.h"
#include "engine/ops/tosa/tosa.h"
#include "engine/targets/arm/building_blocks.h"
#include "engine/targets/arm/emitters.h"

namespace dg::arm {
namespace {

/// In the accumulator's type; zeros if there is none.
Value biasOf(Lowering& out, const Site& site) {
    const auto at = edge::weightedOperands(site.node);
    const Type type{tosa::accumulatorOf(site.type(at.input).dtype), {at.channels}};
    if (!site.has(at.bias)) return out.constant(Tensor(type));
    if (const Tensor* bias = site.constant(at.bias)) return out.constant(bias->to(type.dtype).reshaped(type.shape));
    return out.reshaped(out.operand(site, at.bias, false), type.shape);
}

Value weightOf(Lowering& out, const Site& site, const Ints& order, const Shape& shape) {
    const size_t index = edge::weightedOperands(site.node).weight;
    if (site.constant(index)) return out.constant(out.constantOperand(site, index, order).reshaped(shape));
    return out.reshaped(out.transposed(out.operand(site, index, false), order), shape);
}

Attrs zeroPointsOf(const Site& site) {
    const auto at = edge::weightedOperands(site.node);
    return {{"input_zp", zeroPointOf(site.quant(at.input))}, {"weight_zp", zeroPointOf(site.quant(at.weight))}};
}

/// Rescales the sums of `count` output channels, from `first` on.
Value finished(Lowering& out, const Site& site, Value sums, int64_t first, int64_t count) {
    if (!site.cluster()) return sums;
    const auto at = edge::weightedOperands(site.node);
    const Quant& weight = *site.quant(at.weight);
    Floats steps(weight.perChannel() ? count : 1);
    for (size_t i = 0; i < steps.size(); ++i)
        steps[i] = double{site.quant(at.input)->scale()} * weight.scale(first + i);
    return narrowed(out, site, sums, steps);
}

Value part(Lowering& out, Value value, int64_t axis, int64_t index, int64_t parts) {
    const int64_t size = out.shape(value)[axis] / parts;
    const Tensor* constant = out.constantOf(value);
    if (constant && parts > 1) return out.constant(kernels::slice(*constant, axis, index * size, size));
    return sliced(out, value, axis, index * size, size);
}

/// One operator for each group. The weight's groups lie along `groupAxis`.
Value convolveGroups(Lowering& out, const Site& site, const OpDef& op, Value image, Value weight, int64_t groupAxis,
                     const Attrs& attrs) {
    const int64_t groups = site.attrs().integer("groups"), size = site.node.type().size(1) / groups;
    const Value bias = biasOf(out, site);
    Values results;
    for (int64_t group = 0; group < groups; ++group) {
        const Values operands{part(out, image, 3, group, groups), part(out, weight, groupAxis, group, groups),
                              part(out, bias, 0, group, groups)};
        results.push_back(finished(out, site, out.add(op, operands, attrs), group * size, size));
    }
    return joined(out, results, 3);
}

Value emitTransposed(Lowering& out, const Site& site) {
    const Ints order{1, 2, 3, 0}, padding = site.attrs().pair("padding"), extra = site.attrs().pair("output_padding");
    const Attrs attrs =
        zeroPointsOf(site)
            .with("stride", site.attrs().pair("stride"))
            .with("out_pad", Ints{-padding[0], extra[0] - padding[0], -padding[1], extra[1] - padding[1]});
    const Value image = out.operand(site, 0);
    return convolveGroups(out, site, tosa::kTransposeConv, image,
                          weightOf(out, site, order, kernels::reordered(site.shape(1), order)), 3, attrs);
}

} // namespace

Value emitConvolution(Lowering& out, const Site& site) {
    if (site.attrs().flag("transposed")) return emitTransposed(out, site);
    const Shape& weight = site.shape(1);
    kernels::Window window = edge::convolutionWindow(site.attrs(), weight);
    const Value image = fittedTo(out, out.operand(site, 0), window);
    const Attrs attrs =
        zeroPointsOf(site).with("pad", padList(window)).with("stride", window.stride).with("dilation", window.dilation);

    const int64_t groups = site.attrs().integer("groups");
    if (groups == 1 || weight[1] > 1) {
        const Value filter =
            weightOf(out, site, kernels::kToChannelsLast, kernels::reordered(weight, kernels::kToChannelsLast));
        return convolveGroups(out, site, tosa::kConv, image, filter, 0, attrs);
    }
    const Value filter = weightOf(out, site, {2, 3, 0, 1}, {weight[2], weight[3], groups, weight[0] / groups});
    return finished(out, site, out.add(tosa::kDepthwiseConv, {image, filter, biasOf(out, site)}, attrs), 0, weight[0]);
}

/// As a 1×1 convolution, over an image that has one pixel for each row.
Value emitLinear(Lowering& out, const Site& site) {
    const auto at = edge::weightedOperands(site.node);
    if (site.node.is(edge::kMm) && !site.constant(at.weight)) return emitMatmul(out, site);
    const int64_t depth = site.type(at.input).size(-1), rows = site.type(at.input).count() / depth;
    const Value image = out.reshaped(out.operand(site, at.input, false),
                                     rows <= kLongestAxis ? Shape{1, 1, rows, depth} : Shape{rows, 1, 1, depth});
    const Value filter = weightOf(out, site, {at.channelAxis, 1 - at.channelAxis}, {at.channels, 1, 1, depth});
    const Value sums = out.add(tosa::kConv, {image, filter, biasOf(out, site)}, zeroPointsOf(site));
    return out.reshaped(finished(out, site, sums, 0, at.channels), site.node.type().shape);
}

Value emitMatmul(Lowering& out, const Site& site) {
    Values operands;
    for (const size_t i : {0, 1}) {
        const Type& type = site.type(i);
        operands.push_back(out.reshaped(out.operand(site, i, false),
                                        {type.rank() == 3 ? type.size(0) : 1, type.size(-2), type.size(-1)}));
    }
    Value product =
        out.add(tosa::kMatmul, operands, {{"a_zp", zeroPointOf(site.quant(0))}, {"b_zp", zeroPointOf(site.quant(1))}});
    const DType dtype = site.node.type().dtype;
    if (site.cluster())
        product = narrowed(out, site, product, {double{site.quant(0)->scale()} * site.quant(1)->scale()});
    else if (out.type(product).dtype != dtype) product = out.add(tosa::kCast, {product}, {{"dtype", dtype}});
    return out.reshaped(product, site.node.type().shape);
}

} // namespace dg::arm
