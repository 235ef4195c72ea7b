#pragma once

#include "engine/kernels/narrowing.h"

// The innermost loops of exact products. A 32-bit lane holds two 16-bit codes, or four bytes. All sums wrap.
namespace dg::kernels::tiles {

/// The rows that `multiplyCodes` takes at a time.
constexpr int64_t kCodeRows = 6;

/// Bytes are twice as fast, but need a machine that `multipliesBytes`. An input's bytes are unsigned: code + 128.
enum class Lane { Pair, Bytes };
bool multipliesBytes();

/// left × panels + `start[column]`. The depth counts lanes, and a panel is [depth][codePanel]. There must be room to
/// read a multiple of kCodeRows rows, and of codePanel columns.
void multiplyCodes(Lane lane, const void* left, const void* panels, Sizes sizes, const int32_t* start,
                   const narrowing::Destination& to);

/// Pushes a code from each row in turn into each of `count` lanes, from the low end. The oldest fall out.
void pushRows(Lane lane, std::span<const int8_t* const> rows, int64_t count, int32_t* lanes);
void pushRows(Lane lane, std::span<const int16_t* const> rows, int64_t count, int32_t* lanes);

struct Pixels {
    const int32_t* first;
    int64_t count, step, channels;
};
/// to[p][c] = start[c] + Σ weights[t][c] · pixel p's lane at `offsets[t] + c`. All three need slack.
void weighChannels(Lane lane, Pixels pixels, std::span<const int64_t> offsets, const int32_t* weights,
                   const int32_t* start, const narrowing::Destination& to);

} // namespace dg::kernels::tiles
