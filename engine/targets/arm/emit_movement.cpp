#include "engine/kernels/movement.h"
#include "engine/kernels/quantize.h"
#include "engine/ops/tosa/tosa.h"
#include "engine/targets/arm/building_blocks.h"
#include "engine/targets/arm/emitters.h"

namespace dg::arm {
namespace {

Value moved(Lowering& out, const OpView& op, size_t operand = 0) {
    return atResultScale(out, op, out.operand(op, operand), op.quant(operand));
}

} // namespace

Value emitView(Lowering& out, const OpView& op) {
    return out.reshaped(moved(out, op), inLayout(op, op.node.type().shape));
}

Value emitPermute(Lowering& out, const OpView& op) {
    return out.transposed(moved(out, op), kernels::checkedOrder(op.attrs().ints("dims"), op.type(0).rank()));
}

Value emitCat(Lowering& out, const OpView& op) {
    Values parts;
    for (size_t i = 0; op.has(i); ++i) parts.push_back(moved(out, op, i));
    return joined(out, parts, axisInLayout(op.attrs().integer("dim"), op.type(0).rank(), op.channelsLast()));
}

Value emitSlice(Lowering& out, const OpView& op) {
    const edge::SliceRange range = edge::sliceRange(op.attrs(), op.type(0));
    const int64_t axis = axisInLayout(range.axis, op.type(0).rank(), op.channelsLast());
    return out.reshaped(everyNth(out, moved(out, op), axis, range.start, range.count, range.step),
                        inLayout(op, op.node.type().shape));
}

Value emitPad(Lowering& out, const OpView& op) {
    const edge::Padding padding = edge::padAmounts(op.attrs(), op.type(0).rank());
    Ints before = inLayout(op, padding.before), after = inLayout(op, padding.after), start = before;
    for (size_t axis = 0; axis < start.size(); ++axis) {
        start[axis] = std::max<int64_t>(-before[axis], 0);
        before[axis] = std::max<int64_t>(before[axis], 0);
        after[axis] = std::max<int64_t>(after[axis], 0);
    }
    const double value = op.attrs().number("value");
    const double fill = op.cluster() ? static_cast<double>(kernels::quantize(value, *op.resultQuant())) : value;
    return cropped(out, padded(out, moved(out, op), before, after, fill), start, inLayout(op, op.node.type().shape));
}

Value emitExpand(Lowering& out, const OpView& op) {
    Shape raised = op.shape(0);
    raised.insert(raised.begin(), op.node.type().rank() - std::ssize(raised), 1);
    return tiledTo(out, out.reshaped(moved(out, op), raised), op.node.type().shape);
}

Value emitFlip(Lowering& out, const OpView& op) {
    Value value = moved(out, op);
    for (const int64_t axis : op.attrs().ints("dims"))
        value = out.add(tosa::kReverse, {value}, {{"axis", axisInLayout(axis, op.type(0).rank(), op.channelsLast())}});
    return value;
}

} // namespace dg::arm
