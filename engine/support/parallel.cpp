#include "engine/support/parallel.h"

#include "engine/support/rounding.h"
#include "engine/support/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <mutex>
#include <thread>

namespace dg {
namespace {

/// Keeps the error of the lowest item that failed, whichever thread met it first.
class Loop {
public:
    explicit Loop(const std::function<void(int64_t)>& work) : m_work(work) {}

    void run(int64_t item) {
        try {
            if (item < m_failedItem.load(std::memory_order_relaxed)) m_work(item);
        } catch (...) {
            const std::lock_guard lock(m_mutex);
            if (item < m_failedItem) {
                m_failedItem = item;
                m_error = std::current_exception();
            }
        }
    }

    void rethrow() const {
        if (m_error) std::rethrow_exception(m_error);
    }

private:
    const std::function<void(int64_t)>& m_work;
    std::atomic<int64_t> m_failedItem = INT64_MAX;
    std::mutex m_mutex;
    std::exception_ptr m_error;
};

/// One loop at a time has the threads. A nested one must not take up other work: its caller may hold a tensor's lock.
std::atomic<Loop*> runningLoop = nullptr;

} // namespace

int threadCount() {
    static const int count = [] {
        const char* chosen = std::getenv("DELEGRAPH_THREADS");
        return std::clamp(chosen ? std::atoi(chosen) : static_cast<int>(std::thread::hardware_concurrency()), 1,
                          kMostThreads);
    }();
    return count;
}

int availableThreads() { return runningLoop ? 1 : threadCount(); }

void parallelFor(int64_t count, const std::function<void(int64_t)>& work) {
    Loop loop(work);
    Loop* none = nullptr;
    const bool getsThreads =
        count > 1 && count <= INT32_MAX && threadCount() > 1 && runningLoop.compare_exchange_strong(none, &loop);
    if (getsThreads) {
        runOnThreadPool(threadCount(), static_cast<int32_t>(count),
                        [](int64_t item) { runningLoop.load()->run(item); });
        runningLoop = nullptr;
    } else {
        for (int64_t item = 0; item < count; ++item) loop.run(item);
    }
    loop.rethrow();
}

void parallelRanges(int64_t count, int64_t cycles, const std::function<void(int64_t, int64_t)>& work) {
    constexpr int64_t kLeastCycles = 4'000, kMostRanges = 6;
    const int64_t worthwhile = count / divideUp(kLeastCycles, std::max<int64_t>(cycles, 1));
    if (count <= 0) return;
    if (worthwhile < 2 || availableThreads() == 1) return work(0, count);
    // Each range of a thread's share is half of what is left. Few starts are paid for, and a faster thread can still
    // take over a small part at the end.
    const int64_t threads = std::min<int64_t>(worthwhile, threadCount());
    const int64_t ranges = std::min<int64_t>(std::bit_width(static_cast<uint64_t>(worthwhile / threads)), kMostRanges);
    parallelFor(threads * ranges, [&](int64_t i) {
        const int64_t share = i / ranges, range = i % ranges;
        const int64_t end = count * (share + 1) / threads, size = end - count * share / threads;
        work(end - (size >> range), range + 1 < ranges ? end - (size >> (range + 1)) : end);
    });
}

void parallelSweep(int64_t count, int64_t elements, const std::function<void(int64_t, int64_t)>& work) {
    constexpr int64_t kCachedElements = 200'000;
    if (count * elements > kCachedElements) parallelRanges(count, elements, work);
    else if (count > 0) work(0, count);
}

} // namespace dg
