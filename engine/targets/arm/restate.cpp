// Restates, before calibration, the ops that TOSA has no operator for, as edge ops that it has.
#include "engine/kernels/movement.h"
#include "engine/ops/precision.h"
#include "engine/targets/arm/arm.h"
#include "engine/targets/arm/rounded_division.h"

#include <algorithm>

namespace dg::arm {
namespace {

using namespace edge;

/// Of the mask that tells which place each summand goes to.
constexpr int64_t kLargestSumMask = 1 << 20;

Value joinedAlong(Builder& b, Values parts, int64_t axis) {
    std::erase_if(parts, [&](Value part) { return b.shape(part)[axis] == 0; });
    return parts.size() == 1 ? parts.front() : b.add(kCat, parts, {{"dim", axis}});
}

Value inType(Builder& b, Value value, DType dtype) {
    const Tensor* constant = b.constantOf(value);
    return constant ? b.constant(constant->to(dtype)) : edge::castTo(b, value, dtype);
}

/// With a step, the steps become rows, whose first column is replaced.
Value withSliceReplaced(Builder& b, const Node& node) {
    const Value whole = node.input(0);
    const auto [axis, start, count, step] = sliceRange(node.attrs, node.type());
    const int64_t size = node.type().size(axis), gaps = count - 1, end = start + gaps * step + 1;
    Shape shape = node.type().shape;
    shape[axis] = count;
    Value written = view(b, inType(b, node.input(1), node.type().dtype), shape);
    if (step > 1 && gaps > 0) {
        const int64_t before = elementCount({shape.begin(), shape.begin() + axis}) * gaps;
        const Value rows = view(b, slice(b, whole, axis, start, gaps * step), {before, step, -1});
        const Value firsts = view(b, slice(b, written, axis, 0, gaps), {before, 1, -1});
        shape[axis] = gaps * step;
        const Value mixed = view(b, joinedAlong(b, {firsts, slice(b, rows, 1, 1, step - 1)}, 1), shape);
        written = joinedAlong(b, {mixed, slice(b, written, axis, gaps, 1)}, axis);
    }
    return joinedAlong(b, {slice(b, whole, axis, 0, start), written, slice(b, whole, axis, end, size - end)}, axis);
}

Tensor positionsOf(const Shape& shape) {
    return Tensor::ofInts(DType::I32, kernels::identityOrder(elementCount(shape))).reshaped(shape);
}

/// A slice if its elements are evenly spaced. Empty if they are not, and the target cannot pick.
Value stridedByPositions(Builder& b, const Node& node, bool canPick) {
    const Tensor picks =
        node.op->eval({node.attrs, {positionsOf(b.shape(node.input(0)))}, {{DType::I32, node.type().shape}}})[0];
    const Ints at = picks.ints();
    const int64_t step = at.size() > 1 ? at[1] - at[0] : 1;
    const bool isEven = step > 0 && std::ranges::adjacent_find(
                                        at, [&](int64_t a, int64_t next) { return next - a != step; }) == at.end();
    if (!isEven && !canPick) return {};
    const Value row = view(b, node.input(0), {-1});
    const Attrs along{{"dim", int64_t{0}}};
    return view(
        b,
        isEven ? b.add(kSlice, {row}, along.with("start", at.front()).with("end", at.back() + 1).with("step", step))
               : b.add(kIndexSelect, {row, b.constant(picks.reshaped({picks.count()}))}, along),
        node.type().shape);
}

Value cumsumAsConvolution(Builder& b, const Node& node) {
    const Shape& shape = node.type().shape;
    const int64_t axis = normalAxis(node.attrs.integer("dim"), node.type().rank()), length = shape[axis];
    const Value columns = view(b, node.input(0), {elementCount({shape.begin(), shape.begin() + axis}), 1, length, -1});
    const Value ones = generated(b, {node.type().dtype, {1, 1, length, 1}}, [](int64_t) { return 1; });
    return view(b, b.add(kConvolution, {b.add(kPad, {columns}, {{"pad", Ints{0, 0, length - 1, 0}}}), ones}), shape);
}

Value poolWithDivisor(Builder& b, const Node& node) {
    const kernels::Window window = poolWindow(node.attrs);
    Ints pad;
    for (const int64_t axis : {1, 0}) {
        const int64_t reach = (node.type().size(axis - 2) - 1) * window.stride[axis] + window.kernel[axis];
        const int64_t rest = reach - window.padBefore[axis] - b.type(node.input(0)).size(axis - 2);
        pad.insert(pad.end(), {window.padBefore[axis], std::max<int64_t>(rest, 0)});
    }
    const Value mean = b.add(kAvgPool, {b.add(kPad, node.inputs, {{"pad", pad}})},
                             {{"kernel_size", window.kernel}, {"stride", window.stride}});
    return withScalar(b, kMul, mean,
                      static_cast<double>(elementCount(window.kernel)) / node.attrs.number("divisor_override"));
}

Value divided(Builder& builder, const Node& node, bool quantizes) {
    const Term a{&builder, inType(builder, node.input(0), node.type().dtype)},
        b{&builder, inType(builder, node.input(1), node.type().dtype)};
    if (node.is(kRoundedDiv) && !node.attrs.has("rounding_mode")) return (a / b).value;
    const bool truncates = node.is(kRoundedDiv) && node.attrs.text("rounding_mode") == "trunc";
    const Division division = node.is(kRemainder) ? Division::Remainder : truncates ? Division::Trunc : Division::Floor;
    return (quantizes ? quickly : exactly)(division, a, b).value;
}

/// SCATTER cannot add, nor take an index twice. So each place sums the values whose position is its own.
void restateAsSums(Rewriter& rw, const Node& node) {
    const Type& type = node.type();
    Values picking(node.inputs.begin(), node.inputs.end() - 1);
    picking[0] = rw.constant(positionsOf(type.shape));
    const Value places = node.is(kIndexPut) ? rw.add(kIndex, picking) : rw.add(kGather, picking, node.attrs);
    const Shape shape = rw.shape(places);
    if (elementCount(shape) > kLargestSumMask / type.count())
        return rw.decline("adding {} values into {} places would take too large a mask", elementCount(shape),
                          type.count());
    Value values = inType(rw, node.inputs.back(), type.dtype);
    for (int64_t axis = 0; !node.is(kIndexPut) && axis < rw.type(values).rank(); ++axis)
        values = slice(rw, values, axis, 0, shape[axis]);
    const Term column{&rw, view(rw, rw.add(kExpand, {values}, {{"size", shape}}), {-1, 1})};
    const Term isOwn{&rw, rw.add(kEqual, {view(rw, places, {-1, 1}), rw.constant(positionsOf({1, type.count()}))})};
    const Value sums = keepingAxes(rw, kSum, isOwn.picks(column, column.number(0)).value, {0});
    rw.replace(rw.add(kAdd, {node.input(0), view(rw, sums, type.shape)}));
}

void restateMaskedPut(Rewriter& rw, const Node& node) {
    if (rw.type(node.input(2)).count() != 1 || node.attrs.flag("accumulate")) return;
    Shape raised = rw.shape(node.input(1));
    raised.resize(node.type().rank(), 1);
    const Value value = view(rw, inType(rw, node.input(2), node.type().dtype), {});
    rw.replace(rw.add(kWhere, {view(rw, node.input(1), raised), value, node.input(0)}));
}

bool takesTruths(const Node& node) {
    return node.shortOpName().starts_with("logical_") || node.shortOpName() == "any" || node.shortOpName() == "all";
}

/// These need masks or picking, which the U55 has not.
void restateSelection(const Spec& spec, Rewriter& rw, const Node& node) {
    const auto isBool = [&](Value value) { return value && rw.type(value).dtype == DType::Bool; };
    if (node.is(kIndexPut) && isBool(node.input(1))) {
        restateMaskedPut(rw, node);
    } else if (node.is(kScatterAdd) || (node.is(kIndexPut) && node.attrs.flag("accumulate"))) {
        if (spec.integers && isFloat(node.type().dtype)) restateAsSums(rw, node);
    } else if (node.is(kScatterValue)) {
        const Value value = inType(rw, node.input(2), node.type().dtype);
        const Value values = rw.add(kExpand, {value}, {{"size", rw.shape(node.input(1))}});
        rw.replace(rw.add(kScatter, {node.input(0), node.input(1), values}, node.attrs));
    } else if (takesTruths(node) && node.type().dtype == DType::Bool && !std::ranges::all_of(node.inputs, isBool)) {
        Values truths;
        for (const Value input : node.inputs)
            truths.push_back(isBool(input) ? input : withScalar(rw, kNotEqual, input, 0));
        rw.replace(rw.repeat(node, truths));
    }
}

/// Empty unless the value is a cast of i32 to i64.
Value beforeWidening(const Rewriter& rw, Value value) {
    const Node* cast = rw.producedBy(value, edge::kCast);
    const bool widens = cast && cast->type().dtype == DType::I64 && rw.type(cast->input(0)).dtype == DType::I32;
    return widens ? cast->input(0) : Value();
}

struct Restating {
    Spec spec;
    bool quantizes = false;

    bool operator==(const Restating&) const = default;
};

void restateOp(const Restating& restating, Rewriter& rw, const Node& node) {
    const Spec& spec = restating.spec;
    const auto isFilled = [&](Value value) {
        return !value || (isKnown(rw.shape(value)) && rw.type(value).count() > 0);
    };
    if (!isCompute(node) || node.is(kOpaque) || node.inputs.empty() || !std::ranges::all_of(node.inputs, isFilled) ||
        node.outputs.empty() || !isFilled(node.output()))
        return;
    const Type &input = rw.type(node.input(0)), &type = node.type();
    const auto isReal = [&](Value value) { return rw.constantOf(value) || isFloat(rw.type(value).dtype); };
    const bool divides = node.is(kFloorDivide) || node.is(kRoundedDiv) || node.is(kRemainder);
    Value result;
    if (node.is(kArgmax) && isFloat(input.dtype))
        result = edge::castTo(rw, rw.add(kNarrowArgmax, node.inputs, node.attrs), DType::I64);
    else if (type.dtype == DType::I64) return;
    else if (node.is(edge::kCast) && type.dtype == DType::I32) result = beforeWidening(rw, node.input(0));
    else if (node.is(kSliceScatter) || node.is(kSelectScatter)) result = withSliceReplaced(rw, node);
    else if (node.is(kStrided)) result = stridedByPositions(rw, node, !spec.u55);
    else if (node.is(kCumsum) && isFloat(type.dtype) && input == type) result = cumsumAsConvolution(rw, node);
    else if (node.is(kAvgPool) && node.attrs.has("divisor_override")) result = poolWithDivisor(rw, node);
    else if (divides && type.dtype == DType::F32 && std::ranges::all_of(node.inputs, isReal))
        result = divided(rw, node, restating.quantizes);
    else if (!spec.u55) restateSelection(spec, rw, node);
    if (result) rw.replace(result);
}

} // namespace

Pass restateForTosa(const Spec& spec, bool quantizes) {
    std::vector<const OpDef*> restates{&kArgmax, &kSliceScatter, &kSelectScatter, &kStrided, &kCumsum};
    if (!spec.u55) restates.insert(restates.end(), {&kScatterValue, &kScatterAdd});
    return patternPass("restate-for-tosa",
                       "Restates ops that TOSA has no operator for: a write to a slice as a cat, a running sum as a "
                       "convolution, a rounded division as products and floors, and an argmax with 32-bit positions.",
                       {restateOp, Restating{spec, quantizes}}, restates);
}

} // namespace dg::arm
