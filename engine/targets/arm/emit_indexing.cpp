#include "engine/kernels/movement.h"
#include "engine/ops/tosa/tosa.h"
#include "engine/simulate/interpreter.h"
#include "engine/targets/arm/building_blocks.h"
#include "engine/targets/arm/emitters.h"

namespace dg::arm {
namespace {

/// The same rows of each table in a batch. Many tables are laid side by side, since each would be an operation.
Value pickedFromEach(Lowering& out, Value tables, Value rows) {
    const Shape shape = out.shape(tables);
    const int64_t count = out.shape(rows)[1];
    if (shape[0] <= kMostOperations) return out.add(tosa::kGather, {tables, tiledTo(out, rows, {shape[0], count})});
    const Value wide = out.reshaped(out.transposed(tables, {1, 0, 2}), {1, shape[1], shape[0] * shape[2]});
    return out.transposed(out.reshaped(out.add(tosa::kGather, {wide, rows}), {count, shape[0], shape[2]}), {1, 0, 2});
}

/// Picks among the axes from `first` up to `last`, taken as one.
Value gathered(Lowering& out, const OpView& op, int64_t first, int64_t last, Value indices) {
    const Shape& shape = op.shape(0);
    const int64_t before = elementCount({shape.begin(), shape.begin() + first}), count = out.type(indices).count();
    const bool isMask = op.type(0).dtype == DType::Bool;
    Value table = out.reshaped(out.operand(op, 0), {before, elementCount({shape.begin() + first, shape.begin() + last}),
                                                    elementCount({shape.begin() + last, shape.end()})});
    if (isMask) table = castTo(out, table, DType::I8);
    Value picked = pickedFromEach(out, table, out.reshaped(indices, {1, count}));
    if (isMask) picked = castTo(out, picked, DType::Bool);
    return atResultScale(out, op, out.reshaped(picked, op.node.type().shape), op.quant(0));
}

} // namespace

Value emitTake(Lowering& out, const OpView& op) {
    const int64_t axis = op.attrs().has("dim") ? normalAxis(op.attrs().integer("dim"), op.type(0).rank()) : 0;
    return gathered(out, op, axis, axis + 1, out.operand(op, 1));
}

/// Constant indices into the first axes are joined into one, by indexing a tensor that holds its own positions.
Value emitIndex(Lowering& out, const OpView& op) {
    const auto axes = std::ssize(op.node.inputs) - 1;
    const Shape indexed(op.shape(0).begin(), op.shape(0).begin() + axes);
    Tensors operands{Tensor::ofInts(DType::I32, kernels::identityOrder(elementCount(indexed))).reshaped(indexed)};
    for (int64_t i = 1; i <= axes; ++i) operands.push_back(*op.constant(i));
    Node picking = op.node;
    picking.outputs = {{DType::I32, op.node.type().shape}};
    picking.outputs[0].shape.resize(op.node.type().rank() - op.type(0).rank() + axes);
    return gathered(out, op, 0, axes, out.constant(evaluate(picking, operands).front()));
}

Value emitBorderPad(Lowering& out, const OpView& op) {
    const edge::Padding padding = edge::padAmounts(op.attrs(), op.type(0).rank());
    const Ints before = inLayout(op, padding.before), after = inLayout(op, padding.after),
               shape = inLayout(op, op.node.type().shape);
    Value value = atResultScale(out, op, out.operand(op, 0), op.quant(0));
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
        const auto source = [&](int64_t at) {
            return edge::paddedSource(op.attrs().text("mode"), at, before[axis], after[axis], out.shape(value)[axis]);
        };
        Values runs;
        for (int64_t start = 0, end = 1; start < shape[axis]; start = end++) {
            while (end < shape[axis] && source(end) == source(end - 1) + 1) ++end;
            runs.push_back(sliced(out, value, axis, source(start), end - start));
        }
        value = joined(out, runs, axis);
    }
    return value;
}

} // namespace dg::arm
