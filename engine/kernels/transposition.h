#pragma once

#include "engine/kernels/vectorized.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <utility>

// Transposing a matrix in vectors.
namespace dg::kernels::transposition {

template <class T> constexpr int64_t kSide = 16 / sizeof(T);

template <int64_t first, class Vector, size_t... i> Vector zipped(Vector a, Vector b, std::index_sequence<i...>) {
    return __builtin_shufflevector(a, b, (first + i / 2 + i % 2 * sizeof...(i))...);
}

/// Zipping the upper rows with the lower ones, once for each halving of the side, transposes a square.
template <class T> void transposeSquare(const T* from, int64_t fromPitch, T* to, int64_t toPitch) {
    using Vector [[gnu::vector_size(16)]] = T;
    constexpr int64_t kHalf = kSide<T> / 2;
    constexpr std::make_index_sequence<kSide<T>> kLanes;
    Vector rows[2][kSide<T>];
    int now = 0;
#pragma GCC unroll 16
    for (int64_t r = 0; r < kSide<T>; ++r) std::memcpy(&rows[0][r], from + r * fromPitch, sizeof(Vector));
#pragma GCC unroll 4
    for (int64_t side = kSide<T>; side > 1; side /= 2, now = 1 - now) {
#pragma GCC unroll 8
        for (int64_t r = 0; r < kHalf; ++r) {
            rows[1 - now][2 * r] = zipped<0>(rows[now][r], rows[now][r + kHalf], kLanes);
            rows[1 - now][2 * r + 1] = zipped<kHalf>(rows[now][r], rows[now][r + kHalf], kLanes);
        }
    }
#pragma GCC unroll 16
    for (int64_t r = 0; r < kSide<T>; ++r) std::memcpy(to + r * toPitch, &rows[now][r], sizeof(Vector));
}

/// to[row][column] = from[column][row]. Both sizes are at least kSide, so the last square may overlap the one before.
template <class T>
DG_VECTORIZED void transpose(const T* from, int64_t fromPitch, T* to, int64_t toPitch, int64_t rows, int64_t columns) {
    // A strip is as high as a cache line of the source is long.
    constexpr int64_t kStrip = 4 * kSide<T>;
    for (int64_t top = 0; top < rows; top += kStrip)
        for (int64_t left = 0; left < columns; left += kSide<T>)
            for (int64_t next = top; next < std::min(top + kStrip, rows); next += kSide<T>) {
                const int64_t row = std::min(next, rows - kSide<T>), column = std::min(left, columns - kSide<T>);
                transposeSquare(from + column * fromPitch + row, fromPitch, to + row * toPitch + column, toPitch);
            }
}

/// The same for three columns with no gap between the rows, as an image's colours are.
template <class T>
DG_VECTORIZED void interleaveThree(const T* from, int64_t fromPitch, T* __restrict to, int64_t rows) {
    for (int64_t row = 0; row < rows; ++row)
        for (int64_t column = 0; column < 3; ++column) to[3 * row + column] = from[column * fromPitch + row];
}

} // namespace dg::kernels::transposition
