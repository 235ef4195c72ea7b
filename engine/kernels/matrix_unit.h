#pragma once

#include "engine/kernels/tiles.h"

// Intel's AMX, which multiplies tiles of bytes several times as fast as vectors do, and as exactly.
namespace dg::kernels::matrix_unit {

constexpr int64_t kRows = 16, kDepth = 64;

bool isAvailable();
/// For tests, which also run the loops that it replaces.
void allow(bool isAllowed);

/// As `tiles::multiplyCodes`. The depth counts bytes, and the sizes are multiples of those above and of a panel.
void multiply(const uint8_t* left, const int8_t* panels, tiles::Sizes sizes, const int32_t* start, int32_t* sums);

} // namespace dg::kernels::matrix_unit
