// Restates the TOSA moves of data, reductions and broadcasts whose shapes Vela refuses, or takes far too long over.
#include "engine/kernels/movement.h"
#include "engine/ops/tosa/tosa.h"
#include "engine/support/rounding.h"
#include "engine/targets/arm/arm.h"
#include "engine/targets/arm/building_blocks.h"

#include <utility>

namespace dg::arm {
namespace {

/// Vela makes an operation for each position on the axes before the last three.
int64_t leadingPositions(const Shape& shape) {
    return shape.size() > 3 ? elementCount({shape.begin(), shape.end() - 3}) : 1;
}

/// Three axes: all those before this one, itself, and all those after it.
Shape around(const Shape& shape, int64_t axis) {
    return {elementCount({shape.begin(), shape.begin() + axis}), shape[axis],
            elementCount({shape.begin() + axis + 1, shape.end()})};
}

/// Cuts `value` along an axis into parts of at most `step`, and joins what `work` makes of each along `resultAxis`.
template <class Work>
Value inParts(Builder& out, Value value, int64_t axis, int64_t step, int64_t resultAxis, Work work) {
    const int64_t length = out.shape(value)[axis];
    Values parts;
    for (int64_t start = 0; start < length; start += step)
        parts.push_back(work(sliced(out, value, axis, start, std::min(step, length - start))));
    return joined(out, parts, resultAxis);
}

Shape squeezed(Shape shape) {
    std::erase(shape, 1);
    return shape;
}

/// Cuts the longest axis into parts, and transposes each.
Value transposedInParts(Builder& out, Value value, const Ints& fullOrder, int64_t limit) {
    const Shape full = out.shape(value), shape = squeezed(full);
    Ints order;
    for (const int64_t axis : fullOrder)
        if (full[axis] > 1) order.push_back(axis - std::count(full.begin(), full.begin() + axis, 1));
    const int64_t axis = std::ranges::max_element(shape) - shape.begin(), length = shape[axis];
    const int64_t longestPart = std::max<int64_t>(limit / (longestJoinedAxis(shape, order) / length), 1);
    // With a single part, Vela would move the transpose back before the reshape.
    const int64_t step = divideUp(length, std::max<int64_t>(divideUp(length, longestPart), 2));
    const Value whole =
        inParts(out, kTosa.reshaped(out, value, shape), axis, step, std::ranges::find(order, axis) - order.begin(),
                [&](Value part) { return kTosa.transposed(out, part, order); });
    return kTosa.reshaped(out, whole, kernels::reordered(full, fullOrder));
}

void fitTranspose(Rewriter& rw, const Node& node) {
    const Value input = node.input(0);
    const Ints order = node.attrs.ints("perms");
    const int64_t limit = sizeOf(node.type().dtype) > 2 ? kLongestAxis / 4 : kLongestAxis;
    int64_t longest = longestJoinedAxis(rw.shape(input), order);
    // Vela transposes before a reshape that only adds or drops axes of size 1.
    if (const Node* reshape = rw.producedBy(input, tosa::kReshape)) {
        const Shape& earlier = rw.shape(reshape->input(0));
        if (squeezed(earlier) == squeezed(rw.shape(input)))
            longest = std::max(longest, longestJoinedAxis(earlier, kernels::identityOrder(std::ssize(earlier))));
    }
    if (longest > limit) rw.replace(transposedInParts(rw, input, order, limit));
}

/// The U55 cannot reverse the channels, which are the last axis.
void fitReverse(Rewriter& rw, const Node& node) {
    const Type& type = node.type();
    if (node.attrs.integer("axis") != type.rank() - 1) return;
    const Value columns = kTosa.reshaped(rw, node.input(0), {type.count() / type.size(-1), type.size(-1), 1});
    rw.replace(kTosa.reshaped(rw, rw.add(tosa::kReverse, {columns}, {{"axis", int64_t{1}}}), type.shape));
}

/// Vela joins the axes before the reduced one, and those after it.
void fitReduction(Rewriter& rw, const Node& node) {
    const Shape& shape = rw.shape(node.input(0));
    const int64_t axis = node.attrs.integer("axis");
    const Shape rows = around(shape, axis);
    const int64_t longer = rows[0] > rows[2] ? 0 : 2;
    const bool sumsChannels = node.is(tosa::kReduceSum) && axis + 1 == std::ssize(shape);
    if (sumsChannels || (rows[longer] <= kLongestAxis && shape.size() <= 4)) return;
    const Value result = inParts(rw, kTosa.reshaped(rw, node.input(0), rows), longer, kLongestAxis, longer,
                                 [&](Value part) { return rw.add(*node.op, {part}, {{"axis", int64_t{1}}}); });
    rw.replace(kTosa.reshaped(rw, result, node.type().shape));
}

void fitResize(Rewriter& rw, const Node& node) {
    const Shape& image = rw.shape(node.input(0));
    if (image[1] * image[2] == 1) return rw.replace(tiledTo(rw, node.input(0), node.type().shape));
    if (image[0] == 1) return;
    rw.replace(
        inParts(rw, node.input(0), 0, 1, 0, [&](Value one) { return rw.add(tosa::kResize, {one}, node.attrs); }));
}

/// Joins neighbouring axes along which the same operands are broadcast.
void fitBroadcast(Rewriter& rw, const Node& node) {
    const Shape& result = node.type().shape;
    if (leadingPositions(result) <= kMostOperations) return;
    std::vector<Shape> shapes(node.inputs.size());
    Shape joinedResult;
    std::vector<bool> wasBroadcast;
    for (size_t axis = 0; axis < result.size(); ++axis) {
        if (result[axis] == 1) continue;
        std::vector<bool> isBroadcast;
        for (const Value operand : node.inputs) isBroadcast.push_back(rw.shape(operand)[axis] == 1);
        if (std::exchange(wasBroadcast, isBroadcast) != isBroadcast) {
            joinedResult.push_back(1);
            for (Shape& shape : shapes) shape.push_back(1);
        }
        joinedResult.back() *= result[axis];
        for (size_t i = 0; i < shapes.size(); ++i) shapes[i].back() *= rw.shape(node.inputs[i])[axis];
    }
    if (joinedResult.size() == 1 || leadingPositions(joinedResult) == leadingPositions(result)) return;
    Values operands;
    for (size_t i = 0; i < shapes.size(); ++i) operands.push_back(kTosa.reshaped(rw, node.inputs[i], shapes[i]));
    rw.replace(kTosa.reshaped(rw, rw.add(*node.op, operands, node.attrs), result));
}

/// What a TILE, a SLICE or a PAD does along one axis, done to the middle one of three.
Value movedAlong(Builder& out, const Node& move, int64_t axis, Value rows) {
    const Shape shape = out.shape(rows);
    const int64_t length = move.type().size(axis);
    if (move.is(tosa::kTile)) return tiledTo(out, rows, {shape[0], length, shape[2]});
    if (move.is(tosa::kSlice)) return sliced(out, rows, 1, move.attrs.ints("start")[axis], length);
    const Ints padding = move.attrs.ints("padding");
    return padded(out, rows, {0, padding[2 * axis], 0}, {0, padding[2 * axis + 1], 0}, move.attrs.number("value"));
}

/// Vela makes an operation for each copy, so many are made as copies of copies.
Value tiledInRounds(Builder& out, Value value, const Shape& result) {
    constexpr int64_t kCopiesInRound = 16;
    for (int64_t axis = 0; axis < std::ssize(result); ++axis) {
        for (Shape shape = out.shape(value); shape[axis] < result[axis];) {
            shape[axis] *= std::min(kCopiesInRound, divideUp(result[axis], shape[axis]));
            value = tiledTo(out, value, shape);
        }
        value = sliced(out, value, axis, 0, result[axis]);
    }
    return value;
}

void fitMove(Rewriter& rw, const Node& move) {
    const Shape& result = move.type().shape;
    if (move.is(tosa::kTile) && std::ranges::max(move.attrs.ints("multiples")) > kMostOperations)
        return rw.replace(tiledInRounds(rw, move.input(0), result));
    if (leadingPositions(result) <= kMostOperations) return;
    const auto rowsOf = [&](Value value, int64_t axis) {
        return kTosa.reshaped(rw, value, around(rw.shape(value), axis));
    };
    if (move.is(tosa::kConcat)) {
        Values parts;
        for (const Value part : move.inputs) parts.push_back(rowsOf(part, move.attrs.integer("axis")));
        return rw.replace(kTosa.reshaped(rw, joined(rw, parts, 1), result));
    }
    Value value = move.input(0);
    for (int64_t axis = 0; axis < std::ssize(result); ++axis) {
        Shape shape = rw.shape(value);
        if (std::exchange(shape[axis], result[axis]) != result[axis])
            value = kTosa.reshaped(rw, movedAlong(rw, move, axis, rowsOf(value, axis)), shape);
    }
    rw.replace(value);
}

void fitShape(const Ethos& ethos, Rewriter& rw, const Node& node) {
    if (node.op->has(Elementwise) && node.inputs.size() > 1 && !node.is(tosa::kTable)) fitBroadcast(rw, node);
    if (node.is(tosa::kConcat) || node.is(tosa::kTile) || node.is(tosa::kSlice) || node.is(tosa::kPad))
        fitMove(rw, node);
    if (ethos != Ethos::U55) return;
    if (node.is(tosa::kTranspose)) fitTranspose(rw, node);
    if (node.is(tosa::kReverse)) fitReverse(rw, node);
    if (node.is(tosa::kResize)) fitResize(rw, node);
    if (node.is(tosa::kReduceSum) || node.is(tosa::kReduceMax) || node.is(tosa::kReduceMin)) fitReduction(rw, node);
}

} // namespace

int64_t longestJoinedAxis(const Shape& shape, const Ints& order) {
    Shape sizes = shape;
    for (size_t axis = 0; sizes.size() > 3 && shape[axis] == 1 && std::cmp_equal(order[axis], axis); ++axis)
        sizes.erase(sizes.begin());
    std::ranges::sort(sizes, std::greater());
    sizes.resize(std::max<int64_t>(std::ssize(sizes) - 2, 1));
    return elementCount(sizes);
}

Pass fitShapes(Ethos ethos) {
    return required(repeatedPatternPass("fit-shapes",
                                        "Restates an op whose shape Vela would refuse. For the U55, a large transpose "
                                        "or reduction is done in parts, and channels are reversed as columns.",
                                        {fitShape, ethos}));
}

} // namespace dg::arm
