#pragma once

#include "engine/kernels/tiles.h"

// Multiplying 32-bit integers by factors below a half, in vectors. A factor is mantissa / 2^(32 + shift).
namespace dg::kernels::narrowing {

/// One for each column, and slack after the last.
struct Factors {
    const int32_t *mantissas = nullptr, *shifts = nullptr;
    bool roundsTwice = false;
    int32_t zeroPoint = 0;
};

/// Where rows of sums go. Elements of 4 bytes take them as they are; those of 1 or 2 are narrowed by the factors.
struct Destination {
    void* first;
    int64_t pitch, elementSize;
    Factors factors;

    Destination at(int64_t row, int64_t column = 0) const {
        Destination rest = *this;
        rest.first = static_cast<uint8_t*>(first) + (row * pitch + column) * elementSize;
        if (factors.mantissas) {
            rest.factors.mantissas += column;
            rest.factors.shifts += column;
        }
        return rest;
    }
};

/// A row has at least half of `tiles::codePanel` columns, or slack.
void narrow(tiles::Matrix<const int32_t> sums, int64_t rows, int64_t columns, const Destination& to);

/// (code - zeroPoint) × 2^headroom, and then by a factor, rounded twice.
struct Addend {
    const int8_t* codes;
    int32_t zeroPoint, headroom, mantissa, shift;
};
/// a[i] + sign × b[i], as one row. The destination's first factors serve for all.
void addCodes(const Addend& a, const Addend& b, int32_t sign, int64_t count, const Destination& to);

} // namespace dg::kernels::narrowing
