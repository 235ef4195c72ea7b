#pragma once

#include "engine/ir/tensor.h"

// Kernels that rearrange elements of any type. They keep the operand's per-tensor scale, if it has one.
namespace dg::kernels {

inline const Ints kToChannelsLast{0, 2, 3, 1};
inline const Ints kToChannelsFirst{0, 3, 1, 2};

/// `values[order[i]]` for each i.
Ints reordered(const Ints& values, const Ints& order);
Ints inverseOrder(const Ints& order);
Ints identityOrder(int64_t rank);
/// Resolves negative axes. Rejects a list that is not a permutation.
Ints checkedOrder(const Ints& order, int64_t rank);
/// Whether a permutation leaves the bytes as they are, because it only moves axes of size 1.
bool keepsMemoryOrder(const Shape& shape, const Ints& order);
Shape broadcastShape(const Shape& a, const Shape& b);
/// `shape`, with size 1 on each of the last axes along which an operand that broadcasts to it is repeated.
Shape shapeOfRows(const Shape& operand, Shape shape);

/// Copies out the elements at `offset + index · strides`. Rejects a view that leaves the source.
Tensor strided(const Tensor& source, const Shape& shape, const Ints& strides, int64_t offset);
Tensor permute(const Tensor& source, const Ints& order);
Tensor broadcast(const Tensor& source, const Shape& shape);
Tensor crop(const Tensor& source, const Ints& begin, const Shape& shape);
Tensor slice(const Tensor& source, int64_t axis, int64_t start, int64_t count, int64_t step = 1);
Tensor flip(const Tensor& source, const Ints& axes);
Tensor tile(const Tensor& source, const Ints& multiples);
/// Puts `stride - 1` copies of `fill` between the pixels of the two axes from `firstAxis` on.
Tensor spread(const Tensor& source, int64_t firstAxis, const Ints& stride, const Tensor& fill);
Shape spreadShape(Shape shape, int64_t firstAxis, const Ints& stride);
/// Picks positions along an axis; they must be in range.
Tensor take(const Tensor& source, int64_t axis, const Ints& positions);
Tensor concat(const Tensors& parts, int64_t axis, const Type& result);
/// Places `source` at `before` in a tensor of the single value `fill`. Negative padding crops.
Tensor pad(const Tensor& source, const Ints& before, const Shape& shape, const Tensor& fill);

} // namespace dg::kernels
