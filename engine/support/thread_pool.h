#pragma once

#include <cstdint>

// The engine's only use of oneTBB. Other code calls `parallelFor`.
namespace dg {

constexpr int kMostThreads = 256;

/// Calls `work` for each item below `count`, and waits for all. There is one call at a time, and each has the same
/// `threads` and `work`.
void runOnThreadPool(int threads, int32_t count, void (*work)(int64_t));

} // namespace dg
