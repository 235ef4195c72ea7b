#pragma once

#include <cstdint>
#include <functional>

// Loops that use every core.
namespace dg {

/// One per core, or the value of `DELEGRAPH_THREADS`.
int threadCount();
/// How many threads a loop that starts now is likely to get.
int availableThreads();

/// Calls `work(i)` for each i below `count` on the shared pool, and rethrows the error of the lowest i that failed.
/// While the pool is busy, as in a nested call, the caller does the work alone.
void parallelFor(int64_t count, const std::function<void(int64_t)>& work);

/// Calls `work(begin, end)` for ranges that cover `count` items, each of which takes about `cycles`. Work that is too
/// small to be worth sharing is one range.
void parallelRanges(int64_t count, int64_t cycles, const std::function<void(int64_t, int64_t)>& work);
/// The same, for work that does little with each of an item's `elements`. Up to a size, bringing them to another core
/// would take longer.
void parallelSweep(int64_t count, int64_t elements, const std::function<void(int64_t, int64_t)>& work);

} // namespace dg
