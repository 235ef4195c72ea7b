#pragma once

#include <cstdint>
#include <functional>

namespace dg {

/// One per core, or the value of `DELEGRAPH_THREADS`.
int threadCount();

/// Calls `work(i)` for each i below `count` on the shared pool, and rethrows the error of the lowest i that failed.
/// While the pool is busy, as in a nested call, the caller does the work alone.
void parallelFor(int64_t count, const std::function<void(int64_t)>& work);

} // namespace dg
