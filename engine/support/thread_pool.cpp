#include "engine/support/thread_pool.h"

#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>

namespace dg {

void runOnThreadPool(int threads, int64_t count, void (*work)(int64_t)) {
    // More threads than cores must be allowed. Fewer would also limit a program that links the library.
    static const tbb::global_control allowed(tbb::global_control::max_allowed_parallelism,
                                             std::max(threads, tbb::info::default_concurrency()));
    static tbb::task_arena arena(threads);
    arena.execute([&] { tbb::parallel_for(int64_t{0}, count, work, tbb::simple_partitioner()); });
}

} // namespace dg
