#include "engine/support/parallel.h"

#include <algorithm>
#include <atomic>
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

class Pool {
public:
    Pool() {
        for (int i = 1; i < threadCount(); ++i)
            m_threads.emplace_back([this](const std::stop_token& stop) { serve(stop); });
    }

    void run(Batch& batch) {
        std::unique_lock lock(m_mutex);
        const bool shared = m_batch == nullptr;
        if (shared) {
            m_batch = &batch;
            ++m_generation;
            m_wake.notify_all();
        }
        lock.unlock();
        batch.drain();
        if (!shared) return;
        lock.lock();
        m_idle.wait(lock, [this] { return m_working == 0; });
        m_batch = nullptr;
    }

private:
    void serve(const std::stop_token& stop) {
        std::unique_lock lock(m_mutex);
        uint64_t served = 0;
        while (m_wake.wait(lock, stop, [&] { return m_batch && m_generation != served; })) {
            served = m_generation;
            Batch* batch = m_batch;
            ++m_working;
            lock.unlock();
            batch->drain();
            lock.lock();
            if (--m_working == 0) m_idle.notify_all();
        }
    }

    std::mutex m_mutex;
    std::condition_variable_any m_wake, m_idle;
    Batch* m_batch = nullptr;
    uint64_t m_generation = 0;
    int m_working = 0;
    std::vector<std::jthread> m_threads;
};

} // namespace

int threadCount() {
    static const int count = [] {
        const char* chosen = std::getenv("DELEGRAPH_THREADS");
        return std::clamp(chosen ? std::atoi(chosen) : static_cast<int>(std::thread::hardware_concurrency()), 1, 256);
    }();
    return count;
}

void parallelFor(int64_t count, const std::function<void(int64_t)>& work) {
    if (count == 1) return work(0);
    static Pool pool;
    Batch batch(count, work);
    pool.run(batch);
    batch.rethrow();
}

} // namespace dg
