#include "engine/support/thread_pool.h"

#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <optional>

// A layer of a small network takes 10 to 50 µs, and a tbb::parallel_for several to hand over. So a helper's task
// outlasts the loop, and watches for the next. Each thread starts on the same share of every loop, whose rows are in
// its cache.
namespace dg {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto kPatience = std::chrono::microseconds(200);

/// Its owner takes items from the front, and the others from the back.
class alignas(64) Share {
public:
    void give(int64_t begin, int64_t end) { m_left = Items{static_cast<int32_t>(begin), static_cast<int32_t>(end)}; }

    std::optional<int32_t> take(bool isOwner) {
        for (Items left = m_left.load(); left.begin < left.end;) {
            const Items rest = isOwner ? Items{left.begin + 1, left.end} : Items{left.begin, left.end - 1};
            if (m_left.compare_exchange_weak(left, rest)) return isOwner ? left.begin : rest.end;
        }
        return {};
    }

private:
    struct alignas(8) Items {
        int32_t begin, end;
    };
    std::atomic<Items> m_left = Items{};
};

/// It has no destructor, because a helper may still be watching when the program ends.
struct Team {
    Share shares[kMostThreads];
    alignas(64) std::atomic<int32_t> unfinished = 0;
    alignas(64) std::atomic<int> helpers = 0;
} team;

/// Whether `holds` comes true before the patience ends.
bool soon(const auto& holds) {
    std::optional<Clock::time_point> end;
    do {
        // The clock is costly for a thread that shares this core.
        for (int spin = 0; spin < 256; ++spin) {
            if (holds()) return true;
#ifdef __x86_64__
            __builtin_ia32_pause();
#endif
        }
        if (!end) end = Clock::now() + kPatience;
    } while (Clock::now() < *end);
    return false;
}

/// Whether any item was left.
bool runItems(int self, int threads, void (*work)(int64_t)) {
    int32_t done = 0;
    for (int i = 0; i < threads; ++i)
        for (; const auto item = team.shares[(self + i) % threads].take(i == 0); ++done) work(*item);
    if (done > 0 && team.unfinished.fetch_sub(done) == done) team.unfinished.notify_one();
    return done > 0;
}

void help(int threads, void (*work)(int64_t)) {
    const int self = tbb::this_task_arena::current_thread_index() % threads;
    while (soon([&] { return runItems(self, threads, work); })) {}
    --team.helpers;
    // A loop that began just now has counted on this helper.
    runItems(self, threads, work);
}

} // namespace

void runOnThreadPool(int threads, int32_t count, void (*work)(int64_t)) {
    // More threads than cores must be allowed. Fewer would also limit a program that links the library.
    static const tbb::global_control allowed(tbb::global_control::max_allowed_parallelism,
                                             std::max(threads, tbb::info::default_concurrency()));
    static tbb::task_arena arena(threads);
    team.unfinished = count;
    for (int64_t i = threads - 1; i >= 0; --i) team.shares[i].give(count * i / threads, count * (i + 1) / threads);
    for (int missing = std::min(threads, count) - 1 - team.helpers; missing > 0; --missing) {
        ++team.helpers;
        arena.enqueue([=] { help(threads, work); });
    }
    runItems(0, threads, work);
    if (soon([] { return team.unfinished == 0; })) return;
    while (const int32_t left = team.unfinished) team.unfinished.wait(left);
}

} // namespace dg
