#pragma once

#include <cstdint>

// The engine's only use of oneTBB. Other code calls `parallelFor`.
namespace dg {

/// Calls `work` for each item below `count`, and waits for all. `threads` must be the same at every call.
void runOnThreadPool(int threads, int64_t count, void (*work)(int64_t));

} // namespace dg
