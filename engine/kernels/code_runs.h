#pragma once

#include "engine/ir/type.h"

// Plain loops over runs of integers, which the compiler vectorizes for each instruction set of `tiles.h`.
namespace dg::kernels::runs {

/// For each column: (value - inputZeroPoint) × mantissa / 2^shift, with ties going up, plus the output's zero point.
struct Factors {
    const int32_t *mantissas, *shifts;
    int32_t inputZeroPoint, outputZeroPoint;
};
/// From i8, i16, i32 or i48, to i8, i16 or i32, saturating. Only the first two may have a zero point.
void rescale(const void* values, DType from, int64_t count, const Factors& factors, void* results, DType to);

/// One such factor, with its mantissa cut in two, so that each part times a code fits 32 bits. One of the halves, which
/// round the result, is zero.
struct SplitFactor {
    int32_t low, high, lowBits, highShift, lowHalf, highHalf, inputZeroPoint, outputZeroPoint;
};
/// From i8 or i16.
void rescaleCodes(const void* codes, DType from, int64_t count, const SplitFactor& by, void* results, DType to);

/// sums[i] = starts[i] + (low[i] + high[i] × 2^bits) × 2^shift. The starts may be the sums.
void joinParts(const int32_t* low, const int32_t* high, int bits, int shift, int64_t count, const int64_t* starts,
               int64_t* sums);
/// parts[i] = ((codes[i] >> shift) & mask) + offset
void cutParts(const int16_t* codes, int shift, int mask, int offset, int64_t count, int8_t* parts);
/// best[i] = max(best[i], codes[i])
void raiseTo(const int8_t* codes, int64_t count, int8_t* best);
/// The entry for code c is at c + 128.
void lookUp(const int8_t* codes, int64_t count, const int8_t* table, int8_t* results);
/// A table of 513 entries has one for every 128 codes. A result lies between two, and has 7 more bits.
void interpolate(const int16_t* codes, int64_t count, const int16_t* table, int32_t* results);

} // namespace dg::kernels::runs
