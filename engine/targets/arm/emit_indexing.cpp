#include "engine/kernels/movement.h"
#include "engine/ops/tosa/tosa.h"
#include "engine/targets/arm/building_blocks.h"
#include "engine/targets/arm/emitters.h"

#include <algorithm>
#include <utility>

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

/// GATHER and SCATTER take no bools.
Value pickable(Lowering& out, Value value) {
    return out.type(value).dtype == DType::Bool ? castTo(out, value, DType::I8) : value;
}

Value asResult(Lowering& out, const OpView& op, Value picked) {
    return out.reshaped(op.type(0).dtype == DType::Bool ? castTo(out, picked, DType::Bool) : picked,
                        op.node.type().shape);
}

/// The axes from `first` up to `last` as one, between those before and those after.
Shape tablesOf(const Shape& shape, int64_t first, int64_t last) {
    return {elementCount({shape.begin(), shape.begin() + first}),
            elementCount({shape.begin() + first, shape.begin() + last}),
            elementCount({shape.begin() + last, shape.end()})};
}

Value gathered(Lowering& out, const OpView& op, Value source, const Shape& tables, Value rows) {
    const Value picked = pickedFromEach(out, pickable(out, out.reshaped(source, tables)),
                                        out.reshaped(rows, {1, out.type(rows).count()}));
    return atResultScale(out, op, asResult(out, op, picked), op.quant(0));
}

/// `values` holds a row for each of `rows`, in each of the tables. Gives the tables.
Value scattered(Lowering& out, Value source, const Shape& tables, Value rows, Value values) {
    const int64_t count = out.type(rows).count();
    return out.add(tosa::kScatter, {pickable(out, out.reshaped(source, tables)),
                                    tiledTo(out, out.reshaped(rows, {1, count}), {tables[0], count}),
                                    pickable(out, out.reshaped(values, {tables[0], count, tables[2]}))});
}

Value raisedAndTiled(Lowering& out, Value value, const Shape& shape) {
    Shape raised = out.shape(value);
    raised.insert(raised.begin(), shape.size() - raised.size(), 1);
    return tiledTo(out, out.reshaped(value, raised), shape);
}

/// NumPy's advanced indexing as rows of tables. Axes that are not adjacent are first moved to the front.
struct IndexedRows {
    IndexedRows(Lowering& out, const OpView& op, int64_t indexCount)
        : order(kernels::identityOrder(op.type(0).rank())) {
        Ints axes;
        Shape indexShape;
        for (int64_t axis = 0; axis < indexCount; ++axis) {
            if (!op.has(axis + 1)) continue;
            axes.push_back(axis);
            indexShape = kernels::broadcastShape(indexShape, op.shape(axis + 1));
        }
        const bool areAdjacent = axes.back() - axes.front() + 1 == std::ssize(axes);
        if (!areAdjacent)
            std::ranges::stable_partition(order, [&](int64_t axis) { return std::ranges::binary_search(axes, axis); });
        const int64_t first = areAdjacent ? axes.front() : 0, last = first + std::ssize(axes);
        picked = kernels::reordered(op.shape(0), order);
        tables = tablesOf(picked, first, last);
        picked.insert(picked.erase(picked.begin() + first, picked.begin() + last), indexShape.begin(),
                      indexShape.end());
        rows = joinedIndex(out, op, axes, indexShape);
    }

    /// A negative index counts from the end. INTDIV tells that in either profile, which a comparison does not.
    static Value joinedIndex(Lowering& out, const OpView& op, const Ints& axes, const Shape& shape) {
        const int64_t count = elementCount(shape);
        Ints fixed(count);
        Values terms;
        int64_t stride = 1;
        for (const int64_t axis : Ints(axes.rbegin(), axes.rend())) {
            const int64_t size = op.shape(0)[axis];
            if (const Tensor* constant = op.constant(axis + 1)) {
                const Ints given = kernels::broadcast(*constant, shape).ints();
                for (int64_t i = 0; i < count; ++i) fixed[i] += (given[i] < 0 ? given[i] + size : given[i]) * stride;
            } else {
                const auto by = [&](const OpDef& how, Value value, int64_t number) {
                    return againstConstant(out, how, value, static_cast<double>(number));
                };
                const Value given = out.reshaped(raisedAndTiled(out, out.operand(op, axis + 1), shape), {1, count});
                const Value shifted = by(tosa::kAdd, given, size);
                const Value at = out.add(tosa::kSub, {shifted, by(tosa::kMul, by(tosa::kIntDiv, shifted, size), size)});
                terms.push_back(stride == 1 ? at : by(tosa::kMul, at, stride));
            }
            stride *= size;
        }
        if (terms.empty() || fixed != Ints(count))
            terms.push_back(out.constant(Tensor::ofInts(DType::I32, fixed).reshaped({1, count})));
        for (const Value term : std::span(terms).subspan(1)) terms[0] = out.add(tosa::kAdd, {terms[0], term});
        return terms[0];
    }

    Ints order;
    Shape tables, picked;
    Value rows;
};

/// For gather and scatter: the position in the flattened operand that each index stands for.
Value flatPositions(Lowering& out, const OpView& op) {
    const int64_t axis = normalAxis(op.attrs().integer("dim"), op.type(0).rank()), count = op.type(1).count();
    Ints strides = contiguousStrides(op.shape(0));
    const auto stride = static_cast<double>(std::exchange(strides[axis], 0));
    const Tensor all = Tensor::ofInts(DType::I32, kernels::identityOrder(op.type(0).count()));
    const Value starts = out.constant(kernels::strided(all, op.shape(1), strides, 0).reshaped({1, count}));
    if (const Tensor* constant = op.constant(1)) {
        Floats positions = out.constantOf(starts)->doubles();
        for (size_t i = 0; const double index : constant->doubles()) positions[i++] += index * stride;
        return out.constant(Tensor::of(out.type(starts), positions));
    }
    return out.add(tosa::kAdd,
                   {againstConstant(out, tosa::kMul, out.reshaped(out.operand(op, 1), {1, count}), stride), starts});
}

Value rescaledOperand(Lowering& out, const OpView& op, size_t index) {
    return atResultScale(out, op, out.operand(op, index), op.quant(index));
}

} // namespace

Value emitTake(Lowering& out, const OpView& op) {
    const int64_t axis = op.attrs().has("dim") ? normalAxis(op.attrs().integer("dim"), op.type(0).rank()) : 0;
    return gathered(out, op, out.operand(op, 0), tablesOf(op.shape(0), axis, axis + 1), out.operand(op, 1));
}

Value emitIndex(Lowering& out, const OpView& op) {
    const IndexedRows indexed(out, op, std::ssize(op.node.inputs) - 1);
    return gathered(out, op, out.transposed(out.operand(op, 0), indexed.order), indexed.tables, indexed.rows);
}

Value emitIndexPut(Lowering& out, const OpView& op) {
    const IndexedRows indexed(out, op, std::ssize(op.node.inputs) - 2);
    const Value source = out.transposed(rescaledOperand(out, op, 0), indexed.order);
    const Value values = raisedAndTiled(out, rescaledOperand(out, op, op.node.inputs.size() - 1), indexed.picked);
    const Value tables = scattered(out, source, indexed.tables, indexed.rows, values);
    return asResult(out, op,
                    out.transposed(out.reshaped(tables, out.shape(source)), kernels::inverseOrder(indexed.order)));
}

Value emitGather(Lowering& out, const OpView& op) {
    return gathered(out, op, out.operand(op, 0), {1, op.type(0).count(), 1}, flatPositions(out, op));
}

Value emitScatter(Lowering& out, const OpView& op) {
    Value values = rescaledOperand(out, op, 2);
    values = op.type(2).rank() == 0 ? raisedAndTiled(out, values, op.shape(1))
                                    : cropped(out, values, Ints(op.shape(1).size()), op.shape(1));
    const Value source = rescaledOperand(out, op, 0);
    return asResult(out, op, scattered(out, source, {1, op.type(0).count(), 1}, flatPositions(out, op), values));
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
