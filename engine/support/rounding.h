#pragma once

#include <cstdint>

// Integer division that rounds up.
namespace dg {

constexpr int64_t divideUp(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }
constexpr int64_t roundUp(int64_t value, int64_t multiple) { return divideUp(value, multiple) * multiple; }

} // namespace dg
