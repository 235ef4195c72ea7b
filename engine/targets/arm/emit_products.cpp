#include "engine/kernels/movement.h"
#include "engine/ops/tosa/tosa.h"
#include "engine/targets/arm/building_blocks.h"
#include "engine/targets/arm/emitters.h"

#include <utility>

namespace dg::arm {
namespace {

/// In the accumulator's type; zeros if there is none.
Value biasOf(Lowering& out, const OpView& op) {
    const auto at = edge::weightedOperands(op.node);
    const Type type{tosa::accumulatorOf(op.type(at.input).dtype), {at.channels}};
    if (!op.has(at.bias)) return out.constant(Tensor(type));
    if (const Tensor* bias = op.constant(at.bias)) return out.constant(bias->to(type.dtype).reshaped(type.shape));
    return out.reshaped(out.operand(op, at.bias, /*channelsLast=*/false), type.shape);
}

Value weightOf(Lowering& out, const OpView& op, const Ints& order, const Shape& shape) {
    const size_t index = edge::weightedOperands(op.node).weight;
    if (op.constant(index)) return out.constant(out.constantOperand(op, index, order).reshaped(shape));
    return out.reshaped(out.transposed(out.operand(op, index, /*channelsLast=*/false), order), shape);
}

Attrs zeroPointsOf(const OpView& op) {
    const auto at = edge::weightedOperands(op.node);
    return {{"input_zp", zeroPointOf(op.quant(at.input))}, {"weight_zp", zeroPointOf(op.quant(at.weight))}};
}

/// Rescales the sums of `count` output channels, from `first` on.
Value finished(Lowering& out, const OpView& op, Value sums, int64_t first, int64_t count) {
    if (!op.cluster()) return sums;
    const auto at = edge::weightedOperands(op.node);
    const Quant& weight = *op.quant(at.weight);
    Floats steps(weight.perChannel() ? count : 1);
    for (size_t i = 0; i < steps.size(); ++i) steps[i] = double{op.quant(at.input)->scale()} * weight.scale(first + i);
    return narrowed(out, op, sums, steps);
}

Value part(Lowering& out, Value value, int64_t axis, int64_t index, int64_t parts) {
    const int64_t size = out.shape(value)[axis] / parts;
    const Tensor* constant = out.constantOf(value);
    if (constant && parts > 1) return out.constant(kernels::slice(*constant, axis, index * size, size));
    return sliced(out, value, axis, index * size, size);
}

/// One operator for each group. The weight's groups lie along `groupAxis`.
Value convolveGroups(Lowering& out, const OpView& op, const OpDef& convolution, Value image, Value weight,
                     int64_t groupAxis, const Attrs& attrs) {
    const int64_t groups = op.attrs().integer("groups"), size = op.node.type().size(1) / groups;
    const Value bias = biasOf(out, op);
    Values results;
    for (int64_t group = 0; group < groups; ++group) {
        const Values operands{part(out, image, 3, group, groups), part(out, weight, groupAxis, group, groups),
                              part(out, bias, 0, group, groups)};
        results.push_back(finished(out, op, out.add(convolution, operands, attrs), group * size, size));
    }
    return joined(out, results, 3);
}

Value emitTransposed(Lowering& out, const OpView& op) {
    const Ints order{1, 2, 3, 0}, padding = op.attrs().pair("padding"), extra = op.attrs().pair("output_padding");
    const Attrs attrs =
        zeroPointsOf(op)
            .with("stride", op.attrs().pair("stride"))
            .with("out_pad", Ints{-padding[0], extra[0] - padding[0], -padding[1], extra[1] - padding[1]});
    const Value image = out.operand(op, 0);
    return convolveGroups(out, op, tosa::kTransposeConv, image,
                          weightOf(out, op, order, kernels::reordered(op.shape(1), order)), 3, attrs);
}

} // namespace

Value emitConvolution(Lowering& out, const OpView& op) {
    if (op.attrs().flag("transposed")) return emitTransposed(out, op);
    const Shape& weight = op.shape(1);
    kernels::Window window = edge::convolutionWindow(op.attrs(), weight);
    Value image = out.operand(op, 0);
    for (const int64_t axis : {0, 1}) {
        // Windows that all end in the padding would leave no image.
        if ((op.node.type().size(axis + 2) - 1) * window.stride[axis] + window.extent(axis) > window.padBefore[axis])
            continue;
        Ints before(4);
        before[axis + 1] = std::exchange(window.padBefore[axis], 0);
        image = padded(out, image, before, Ints(4), static_cast<double>(zeroPointOf(op.quant(0))));
    }
    image = fittedTo(out, image, window);
    const Attrs attrs =
        zeroPointsOf(op).with("pad", padList(window)).with("stride", window.stride).with("dilation", window.dilation);

    const int64_t groups = op.attrs().integer("groups");
    if (groups == 1 || weight[1] > 1) {
        const Value filter =
            weightOf(out, op, kernels::kToChannelsLast, kernels::reordered(weight, kernels::kToChannelsLast));
        return convolveGroups(out, op, tosa::kConv, image, filter, 0, attrs);
    }
    const Value filter = weightOf(out, op, {2, 3, 0, 1}, {weight[2], weight[3], groups, weight[0] / groups});
    return finished(out, op, out.add(tosa::kDepthwiseConv, {image, filter, biasOf(out, op)}, attrs), 0, weight[0]);
}

/// As a 1×1 convolution, over an image that has one pixel for each row.
Value emitLinear(Lowering& out, const OpView& op) {
    const auto at = edge::weightedOperands(op.node);
    if (op.node.is(edge::kMm) && !op.constant(at.weight)) return emitMatmul(out, op);
    const int64_t depth = op.type(at.input).size(-1), rows = op.type(at.input).count() / depth;
    const Value image = out.reshaped(out.operand(op, at.input, /*channelsLast=*/false),
                                     rows <= kLongestAxis ? Shape{1, 1, rows, depth} : Shape{rows, 1, 1, depth});
    const Value filter = weightOf(out, op, {at.channelAxis, 1 - at.channelAxis}, {at.channels, 1, 1, depth});
    const Value sums = out.add(tosa::kConv, {image, filter, biasOf(out, op)}, zeroPointsOf(op));
    return out.reshaped(finished(out, op, sums, 0, at.channels), op.node.type().shape);
}

Value emitMatmul(Lowering& out, const OpView& op) {
    Values operands;
    for (const size_t i : {0, 1}) {
        const Type& type = op.type(i);
        operands.push_back(out.reshaped(out.operand(op, i, /*channelsLast=*/false),
                                        {type.rank() == 3 ? type.size(0) : 1, type.size(-2), type.size(-1)}));
    }
    Value product =
        out.add(tosa::kMatmul, operands, {{"a_zp", zeroPointOf(op.quant(0))}, {"b_zp", zeroPointOf(op.quant(1))}});
    const DType dtype = op.node.type().dtype;
    if (op.cluster()) product = narrowed(out, op, product, {double{op.quant(0)->scale()} * op.quant(1)->scale()});
    else if (out.type(product).dtype != dtype) product = out.add(tosa::kCast, {product}, {{"dtype", dtype}});
    return out.reshaped(product, op.node.type().shape);
}

} // namespace dg::arm
