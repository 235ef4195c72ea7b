#include "engine/support/parallel.h"

#include "engine/support/rounding.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <vector>

namespace dg {
namespace {

class Batch {
public:
    Batch(int64_t count, const std::function<void(int64_t)>& work) : m_count(count), m_work(work), m_failedAt(count) {}

    void drain() {
        for (int64_t i = m_next++; i < m_count; i = m_next++) {
            try {
                m_work(i);
            } catch (...) {
                const std::lock_guard lock(m_mutex);
                if (i < m_failedAt) {
                    m_failedAt = i;
                    m_error = std::current_exception();
                }
                m_next = m_count;
            }
        }
    }

    void rethrow() const {
        if (m_error) std::rethrow_exception(m_error);
    }

private:
    int64_t m_count;
    const std::function<void(int64_t)>& m_work;
    std::atomic<int64_t> m_next = 0;
    std::mutex m_mutex;
    int64_t m_failedAt;
    std::exception_ptr m_error;
};

/// Kernels follow each other within microseconds, and waking a thread takes longer than many of them do.
template <class Condition> bool spinUntil(Condition holds) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
    while (!holds())
        if (std::chrono::steady_clock::now() > deadline) return false;
    return true;
}

class Pool {
public:
    Pool() {
        for (int i = 1; i < threadCount(); ++i)
            m_threads.emplace_back([this](const std::stop_token& stop) { serve(stop); });
    }

    bool isBusy() const { return m_taken; }

    void run(Batch& batch) {
        if (m_taken.exchange(true)) return batch.drain();
        m_batch = &batch;
        ++m_generation;
        wakeSleepers();
        batch.drain();
        m_batch = nullptr;
        await([this] { return m_working == 0; }, {});
        m_taken = false;
    }

private:
    void serve(const std::stop_token& stop) {
        for (uint64_t served = 0; await([&] { return m_generation != served; }, stop);) {
            served = m_generation;
            // Counted before it looks, so the batch cannot end under it.
            ++m_working;
            if (Batch* batch = m_batch) batch->drain();
            --m_working;
            wakeSleepers();
        }
    }

    template <class Condition> bool await(Condition holds, const std::stop_token& stop) {
        if (spinUntil(holds)) return true;
        std::unique_lock lock(m_mutex);
        ++m_sleepers;
        const bool held = m_change.wait(lock, stop, holds);
        --m_sleepers;
        return held;
    }

    void wakeSleepers() {
        if (m_sleepers == 0) return;
        const std::lock_guard lock(m_mutex);
        m_change.notify_all();
    }

    std::atomic<bool> m_taken = false;
    std::atomic<Batch*> m_batch = nullptr;
    std::atomic<uint64_t> m_generation = 0;
    std::atomic<int> m_working = 0, m_sleepers = 0;
    std::mutex m_mutex;
    std::condition_variable_any m_change;
    std::vector<std::jthread> m_threads;
};

Pool& pool() {
    static Pool shared;
    return shared;
}

} // namespace

int threadCount() {
    static const int count = [] {
        const char* chosen = std::getenv("DELEGRAPH_THREADS");
        return std::clamp(chosen ? std::atoi(chosen) : static_cast<int>(std::thread::hardware_concurrency()), 1, 256);
    }();
    return count;
}

int availableThreads() { return pool().isBusy() ? 1 : threadCount(); }

void parallelFor(int64_t count, const std::function<void(int64_t)>& work) {
    if (count == 1) return work(0);
    Batch batch(count, work);
    pool().run(batch);
    batch.rethrow();
}

void parallelRanges(int64_t count, int64_t cycles, const std::function<void(int64_t, int64_t)>& work) {
    constexpr int64_t kLeastCycles = 20'000;
    const int64_t worthwhile = count / divideUp(kLeastCycles, std::max<int64_t>(cycles, 1));
    if (count <= 0) return;
    if (worthwhile < 2 || availableThreads() == 1) return work(0, count);
    const int64_t ranges = std::min<int64_t>(worthwhile, 8 * threadCount());
    parallelFor(ranges, [&](int64_t i) { work(count * i / ranges, count * (i + 1) / ranges); });
}

} // namespace dg
