#include "engine/kernels/movement.h"

#include "engine/kernels/transposition.h"
#include "engine/support/error.h"
#include "engine/support/parallel.h"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace dg::kernels {
namespace {

struct Axis {
    int64_t size, from, to;
};

/// Drops axes of size 1, and joins neighbours that are contiguous on both sides. Leaves at least two.
std::vector<Axis> coalesce(const Shape& shape, const Ints& from, const Ints& to) {
    std::vector<Axis> axes;
    for (size_t i = 0; i < shape.size(); ++i) {
        if (shape[i] == 1) continue;
        if (!axes.empty() && axes.back().from == from[i] * shape[i] && axes.back().to == to[i] * shape[i])
            axes.back() = {axes.back().size * shape[i], from[i], to[i]};
        else axes.push_back({shape[i], from[i], to[i]});
    }
    while (axes.size() < 2) axes.insert(axes.begin(), {1, 0, 0});
    return axes;
}

template <class T> void copyPlane(const T* from, T* to, Axis rows, Axis columns) {
    if (columns.to == 1 && (columns.from == 1 || columns.from == 0)) {
        for (int64_t row = 0; row < rows.size; ++row) {
            if (columns.from == 1) std::copy_n(from + row * rows.from, columns.size, to + row * rows.to);
            else std::fill_n(to + row * rows.to, columns.size, T{from[row * rows.from]});
        }
        return;
    }
    if (columns.to == 1 && rows.from == 1) {
        if (std::min(rows.size, columns.size) >= transposition::kSide<T>)
            return transposition::transpose(from, columns.from, to, rows.to, rows.size, columns.size);
        if (columns.size == 3 && rows.to == 3) return transposition::interleaveThree(from, columns.from, to, rows.size);
    }
    // Strips keep a transposition within the cache.
    constexpr int64_t kStrip = 32, kFewColumns = 8;
    if (columns.size < kFewColumns && rows.size > columns.size) std::swap(rows, columns);
    for (int64_t first = 0; first < columns.size; first += kStrip) {
        const int64_t last = std::min(first + kStrip, columns.size);
        for (int64_t row = 0; row < rows.size; ++row) {
#pragma GCC unroll 4
            for (int64_t column = first; column < last; ++column)
                to[row * rows.to + column * columns.to] = from[row * rows.from + column * columns.from];
        }
    }
}

template <class T> void copyAxes(const T* from, T* to, std::span<const Axis> axes) {
    if (axes.size() == 2) return copyPlane(from, to, axes[0], axes[1]);
    for (int64_t i = 0; i < axes[0].size; ++i) copyAxes(from + i * axes[0].from, to + i * axes[0].to, axes.subspan(1));
}

void copyRegion(const Tensor& source, int64_t sourceOffset, const Ints& sourceStrides, Tensor& target,
                int64_t targetOffset, const Shape& shape) {
    if (elementCount(shape) == 0) return;
    const auto axes = coalesce(shape, sourceStrides, contiguousStrides(target.shape()));
    const auto copy = [&]<class T>(T) {
        const T* from = source.values<T>().data() + sourceOffset;
        T* to = target.edit<T>().data() + targetOffset;
        parallelSweep(axes[0].size, elementCount(shape) / axes[0].size, [&](int64_t begin, int64_t end) {
            std::vector<Axis> part = axes;
            part[0].size = end - begin;
            copyAxes(from + begin * axes[0].from, to + begin * axes[0].to, part);
        });
    };
    switch (sizeOf(source.dtype())) {
    case 1: return copy(uint8_t{});
    case 2: return copy(uint16_t{});
    case 4: return copy(uint32_t{});
    default: return copy(uint64_t{});
    }
}

int64_t dot(const Ints& a, const Ints& b) { return std::inner_product(a.begin(), a.end(), b.begin(), int64_t{0}); }

} // namespace

Ints reordered(const Ints& values, const Ints& order) {
    Ints result(order.size());
    std::ranges::transform(order, result.begin(), [&](int64_t axis) { return values[axis]; });
    return result;
}

Ints inverseOrder(const Ints& order) {
    Ints inverse(order.size());
    for (int64_t i = 0; i < std::ssize(order); ++i) inverse[order[i]] = i;
    return inverse;
}

Ints identityOrder(int64_t rank) {
    Ints order(rank);
    std::iota(order.begin(), order.end(), 0);
    return order;
}

Ints checkedOrder(const Ints& order, int64_t rank) {
    Ints resolved = order;
    for (int64_t& axis : resolved) axis = normalAxis(axis, rank);
    if (!std::ranges::is_permutation(resolved, identityOrder(rank)))
        reject("{} is not a permutation of {} axes", toString(order), rank);
    return resolved;
}

bool keepsMemoryOrder(const Shape& shape, const Ints& order) {
    Ints moved = order;
    std::erase_if(moved, [&](int64_t axis) { return shape[axis] == 1; });
    return std::ranges::is_sorted(moved);
}

Shape broadcastShape(const Shape& a, const Shape& b) {
    Shape result = a.size() >= b.size() ? a : b;
    const Shape& shorter = a.size() >= b.size() ? b : a;
    auto size = result.end() - std::ssize(shorter);
    for (const int64_t other : shorter) {
        if (*size == 1) *size = other;
        else if (other != 1 && other != *size) reject("shapes {} and {} do not broadcast", toString(a), toString(b));
        ++size;
    }
    return result;
}

Tensor strided(const Tensor& source, const Shape& shape, const Ints& strides, int64_t offset) {
    const int64_t count = elementCount(shape), available = source.count();
    if (strides.size() != shape.size()) reject("shape {} has strides {}", toString(shape), toString(strides));
    if (count == 0) return Tensor(source.type().withShape(shape));

    // In floating point, because numbers from a file may overflow.
    double lowest = static_cast<double>(offset), highest = lowest;
    for (size_t i = 0; i < shape.size(); ++i)
        (strides[i] < 0 ? lowest : highest) += static_cast<double>(strides[i]) * static_cast<double>(shape[i] - 1);
    if (lowest < 0 || highest >= static_cast<double>(available))
        reject("shape {} with strides {} at offset {} does not fit in {} elements", toString(shape), toString(strides),
               offset, available);

    const auto axes = coalesce(shape, strides, contiguousStrides(shape));
    if (count == available && axes.size() == 2 && axes[0].size == 1 && (axes[1].from == 1 || count == 1))
        return source.reshaped(shape);
    Tensor result = Tensor::unfilled(source.type().withShape(shape));
    copyRegion(source, offset, strides, result, 0, shape);
    return result;
}

Tensor permute(const Tensor& source, const Ints& order) {
    return strided(source, reordered(source.shape(), order), reordered(contiguousStrides(source.shape()), order), 0);
}

Shape shapeOfRows(const Shape& operand, Shape shape) {
    const auto varying = std::find_if(operand.rbegin(), operand.rend(), [](int64_t size) { return size != 1; });
    const auto repeated = varying == operand.rend() ? std::ssize(shape) : varying - operand.rbegin();
    std::fill_n(shape.rbegin(), repeated, 1);
    return shape;
}

Tensor broadcast(const Tensor& source, const Shape& shape) {
    if (source.shape() == shape) return source;
    Ints strides = contiguousStrides(source.shape());
    for (size_t i = 0; i < strides.size(); ++i)
        if (source.shape()[i] == 1) strides[i] = 0;
    strides.insert(strides.begin(), shape.size() - strides.size(), 0);
    return strided(source, shape, strides, 0);
}

Tensor crop(const Tensor& source, const Ints& begin, const Shape& shape) {
    const Ints strides = contiguousStrides(source.shape());
    return strided(source, shape, strides, dot(begin, strides));
}

Tensor slice(const Tensor& source, int64_t axis, int64_t start, int64_t count, int64_t step) {
    Shape shape = source.shape();
    Ints strides = contiguousStrides(shape);
    const int64_t offset = start * strides[axis];
    shape[axis] = count;
    if (count > 1) strides[axis] *= step;
    return strided(source, shape, strides, offset);
}

Tensor flip(const Tensor& source, const Ints& axes) {
    Ints strides = contiguousStrides(source.shape());
    int64_t offset = 0;
    for (const int64_t axis : axes) {
        offset += (source.shape()[axis] - 1) * strides[axis];
        strides[axis] = -strides[axis];
    }
    return strided(source, source.shape(), strides, offset);
}

Tensor tile(const Tensor& source, const Ints& multiples) {
    Tensor result = source;
    for (int64_t axis = 0; axis < std::ssize(multiples); ++axis) {
        Ints positions(source.shape()[axis] * multiples[axis]);
        for (int64_t i = 0; i < std::ssize(positions); ++i) positions[i] = i % source.shape()[axis];
        if (multiples[axis] != 1) result = take(result, axis, positions);
    }
    return result;
}

Shape spreadShape(Shape shape, int64_t firstAxis, const Ints& stride) {
    for (const int64_t i : {0, 1}) {
        if (stride[i] < 1 || stride[i] > 1 << 24 || shape[firstAxis + i] < 1)
            reject("a stride of {} cannot spread {}", stride[i], toString(shape));
        shape[firstAxis + i] = (shape[firstAxis + i] - 1) * stride[i] + 1;
    }
    return shape;
}

Tensor spread(const Tensor& source, int64_t firstAxis, const Ints& stride, const Tensor& fill) {
    // Each pixel becomes a block of its own, which is padded, and the blocks are laid side by side.
    Shape blocks = source.shape(), whole = source.shape();
    for (const int64_t i : {1, 0}) {
        blocks.insert(blocks.begin() + firstAxis + i + 1, 1);
        whole[firstAxis + i] *= stride[i];
    }
    Shape grown = blocks;
    for (const int64_t i : {0, 1}) grown[firstAxis + 2 * i + 1] = stride[i];
    const Tensor padded = pad(source.reshaped(blocks), Ints(blocks.size()), grown, fill).reshaped(whole);
    return crop(padded, Ints(whole.size()), spreadShape(source.shape(), firstAxis, stride));
}

Tensor take(const Tensor& source, int64_t axis, const Ints& positions) {
    Shape shape = source.shape();
    const int64_t size = std::exchange(shape[axis], std::ssize(positions));
    Tensor result(source.type().withShape(shape));
    const int64_t run = contiguousStrides(shape)[axis] * sizeOf(source.dtype());
    uint8_t* out = result.editBytes();
    const uint8_t* end = out + result.bytes().size();
    for (const uint8_t* block = source.bytes().data(); out != end; block += size * run)
        for (const int64_t position : positions) out = std::copy_n(block + position * run, run, out);
    return result;
}

Tensor concat(const Tensors& parts, int64_t axis, const Type& type) {
    Tensor result = Tensor::unfilled(type);
    const int64_t stride = contiguousStrides(type.shape)[axis];
    int64_t position = 0;
    for (const Tensor& part : parts) {
        if (part.count() == 0) continue;
        copyRegion(part.to(type.dtype), 0, contiguousStrides(part.shape()), result, position * stride, part.shape());
        position += part.shape()[axis];
    }
    return result;
}

Tensor pad(const Tensor& source, const Ints& before, const Shape& shape, const Tensor& fill) {
    Tensor result = Tensor::unfilled(source.type().withShape(shape));
    Ints skipped(shape.size()), placed(shape.size());
    Shape kept(shape.size());
    for (size_t i = 0; i < shape.size(); ++i) {
        skipped[i] = std::max<int64_t>(-before[i], 0);
        placed[i] = std::max<int64_t>(before[i], 0);
        kept[i] = std::max<int64_t>(std::min(source.shape()[i] - skipped[i], shape[i] - placed[i]), 0);
    }
    const Ints strides = contiguousStrides(source.shape()), steps = contiguousStrides(shape), none(shape.size());
    copyRegion(source, dot(skipped, strides), strides, result, dot(placed, steps), kept);
    // Along each axis in turn, the two borders of what is left to fill.
    Shape border = shape;
    int64_t corner = 0;
    for (size_t i = 0; i < shape.size(); ++i) {
        const int64_t first = std::min(placed[i], shape[i]), end = first + kept[i];
        border[i] = first;
        copyRegion(fill, 0, none, result, corner, border);
        border[i] = shape[i] - end;
        copyRegion(fill, 0, none, result, corner + end * steps[i], border);
        border[i] = kept[i];
        corner += first * steps[i];
    }
    return result;
}

} // namespace dg::kernels
