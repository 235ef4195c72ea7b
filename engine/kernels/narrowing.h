#pragma once

#include "engine/kernels/tiles.h"

// Multiplying 32-bit integers by factors below a half, in vectors. A factor is mantissa / 2^(32 + shift).
namespace dg::kernels::narrowing {

/// One for each column.
struct Factors {
    const int32_t *mantissas, *shifts;
    bool roundsTwice;
    int32_t zeroPoint;
};
void narrow(tiles::Matrix<const int32_t> sums, int64_t rows, int64_t columns, const Factors& factors, int8_t* codes);
void narrow(tiles::Matrix<const int32_t> sums, int64_t rows, int64_t columns, const Factors& factors, int16_t* codes);

/// (code - zeroPoint) × scale, and then by a factor, rounded twice.
struct Addend {
    const int8_t* codes;
    int32_t zeroPoint, scale, mantissa, shift;
};
/// sums[i] = a[i] + sign × b[i]. The sums need slack.
void addCodes(const Addend& a, const Addend& b, int32_t sign, int64_t count, int32_t* sums);

} // namespace dg::kernels::narrowing
