#include "engine/kernels/movement.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/families.h"
#include "engine/ops/precision.h"
#include "engine/support/error.h"

#include <cmath>

namespace dg::edge {
namespace {

Shape batchOf(const Shape& shape) { return {shape.begin(), shape.end() - std::min<int64_t>(std::ssize(shape), 2)}; }

Value asBatch(Builder& b, Value matrices, const Shape& batch) {
    const int64_t rows = b.type(matrices).size(-2), columns = b.type(matrices).size(-1);
    Shape full = batch;
    full.insert(full.end(), {rows, columns});
    if (elementCount(full) != b.type(matrices).count()) matrices = b.add(kExpand, {matrices}, {{"size", full}});
    return view(b, matrices, {elementCount(batch), rows, columns});
}

Values decomposeMatmul(Builder& b, const Node& node) {
    Value left = node.input(0), right = node.input(1);
    const Type leftType = b.type(left), rightType = b.type(right);
    const Shape batch = kernels::broadcastShape(batchOf(leftType.shape), batchOf(rightType.shape));
    Shape result = batch;
    if (leftType.rank() > 1) result.push_back(leftType.size(-2));
    else left = view(b, left, {1, leftType.size(0)});
    if (rightType.rank() > 1) result.push_back(rightType.size(-1));
    else right = view(b, right, {rightType.size(0), 1});

    if (rightType.rank() <= 2) return {view(b, b.add(kMm, {view(b, left, {-1, leftType.size(-1)}), right}), result)};
    return {view(b, b.add(kBmm, {asBatch(b, left, batch), asBatch(b, right, batch)}), result)};
}

Value causalMask(Builder& b, const Type& scores) {
    const int64_t rows = scores.size(-2), columns = scores.size(-1);
    Floats mask(rows * columns);
    for (int64_t row = 0; row < rows; ++row)
        for (int64_t column = row + 1; column < columns; ++column) mask[row * columns + column] = -INFINITY;
    return b.constant(Tensor::of({scores.dtype, {rows, columns}}, mask));
}

/// Under grouped-query attention, each key or value head serves a run of query heads.
Value withHeads(Builder& b, Value heads, int64_t count) {
    Shape shape = b.shape(heads);
    const int64_t given = b.type(heads).size(-3);
    if (given == count || given == 0) return heads;
    const Value runs = b.add(kExpand, {view(b, heads, {-1, 1, shape.end()[-2], shape.back()})},
                             {{"size", Ints{-1, count / given, -1, -1}}});
    shape.end()[-3] = count;
    return view(b, runs, shape);
}

/// An attention mask as what is added to the scores.
struct AdditiveMask {
    Value addend;
    /// 0 for each row that is wholly masked, and 1 for the others. Absent if there can be no such row.
    Value liveRows = {};
};

bool masksAWholeRow(const Tensor& mask) {
    const Floats values = mask.doubles();
    const double masked = isFloat(mask.dtype()) ? -INFINITY : 0;
    const int64_t length = mask.shape().empty() ? 1 : mask.shape().back();
    for (auto row = values.begin(); row != values.end(); row += length)
        if (std::count(row, row + length, masked) == length) return true;
    return false;
}

/// PyTorch gives zeros for a row that is wholly masked. Such a row gets a finite addend, since a softmax would turn it
/// into NaN.
AdditiveMask additiveMask(Builder& b, Value mask, DType dtype) {
    const auto choose = [&](Value condition, double ifTrue, double ifFalse) {
        return b.add(kWhere, {condition, b.scalar(ifTrue, dtype), b.scalar(ifFalse, dtype)});
    };
    const bool isBool = !isFloat(b.type(mask).dtype);
    if (const Tensor* constant = b.constantOf(mask); constant && !masksAWholeRow(*constant))
        return {isBool ? choose(mask, 0, -INFINITY) : mask};
    if (isBool) return {choose(mask, 0, -largestFinite(dtype)), keepingAxes(b, kAmax, choose(mask, 1, 0), {-1})};
    const Value isDead = withScalar(b, kEqual, keepingAxes(b, kAmax, mask, {-1}), -INFINITY);
    return {b.add(kWhere, {isDead, b.scalar(0, dtype), mask}), choose(isDead, 0, 1)};
}

Values decomposeAttention(Builder& b, const Node& node) {
    const Value query = node.input(0);
    Value key = node.input(1), value = node.input(2);
    if (node.attrs.flag("enable_gqa"))
        for (Value* heads : {&key, &value}) *heads = withHeads(b, *heads, b.type(query).size(-3));
    if (node.attrs.number("dropout_p") != 0) reject("attention with dropout is random");
    const AdditiveMask mask = node.input(3) ? additiveMask(b, node.input(3), b.type(query).dtype) : AdditiveMask();
    const double scale = node.attrs.has("scale") ? node.attrs.number("scale")
                                                 : 1 / std::sqrt(static_cast<double>(b.type(query).size(-1)));
    const Value scaled = b.add(kMul, {query, b.scalar(scale, b.type(query).dtype)});
    Value scores = b.add(kMatmul, {scaled, transpose(b, key, -2, -1)});
    if (node.attrs.flag("is_causal")) scores = b.add(kAdd, {scores, causalMask(b, b.type(scores))});
    if (mask.addend) scores = b.add(kAdd, {scores, mask.addend});
    const Value result = b.add(kMatmul, {b.add(kSoftmax, {scores}, {{"dim", -1}}), value});
    return {mask.liveRows ? b.add(kMul, {result, mask.liveRows}) : result};
}

} // namespace

const OpDef kMatmul{.name = "aten.matmul.default", .schema = "self other", .decompose = decomposeMatmul};
const OpDef kAttention{.name = "aten.scaled_dot_product_attention.default",
                       .schema =
                           "query key value attn_mask? | dropout_p=0.0 is_causal=false scale=none enable_gqa=false",
                       .decompose = inFloat32(decomposeAttention)};

} // namespace dg::edge

dg::ops::OpList dg::ops::attentionOps() { return {&edge::kMatmul, &edge::kAttention}; }
