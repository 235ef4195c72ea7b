#include "engine/pipeline/step_cache.h"

#include "engine/pipeline/step_size.h"

#include <algorithm>

namespace dg {

StepPtr StepCache::stepAfter(const StepPtr& before, const Stage& stage, Purpose purpose, const Job& job) {
    std::unique_lock lock(m_mutex);
    if (StepPtr known = reuse(before.get(), stage, purpose)) return known;
    lock.unlock();
    const StepPtr step = runStage(stage, before.get(), job);
    const int64_t bytes = bytesAddedBy(*step, before.get());

    lock.lock();
    ++m_stepsRun;
    // Another thread may have run it meanwhile.
    if (StepPtr known = reuse(before.get(), stage, purpose)) return known;
    const bool isTrial = purpose == Purpose::Trial;
    m_following.emplace(before.get(), m_entries.insert(m_entries.end(), {before.get(), stage, step, bytes, isTrial}));
    m_bytes += bytes;
    if (isTrial) m_trialBytes += bytes;
    trim();
    return step;
}

StepPtr StepCache::reuse(const Step* before, const Stage& stage, Purpose purpose) {
    const auto [first, last] = m_following.equal_range(before);
    const auto found = std::find_if(first, last, [&](const auto& link) { return link.second->stage == stage; });
    if (found == last) return nullptr;

    const Entries::iterator entry = found->second;
    m_entries.splice(m_entries.end(), m_entries, entry);
    if (entry->isTrial && purpose == Purpose::Recipe) {
        entry->isTrial = false;
        m_trialBytes -= entry->bytes;
    }
    return entry->step;
}

void StepCache::forgetTrials() {
    const std::lock_guard lock(m_mutex);
    while (evictOldest(/*onlyTrials=*/true)) {}
}

void StepCache::trim() {
    while (m_trialBytes > m_budgetBytes / 8 && evictOldest(/*onlyTrials=*/true)) {}
    while (m_bytes > m_budgetBytes && evictOldest(/*onlyTrials=*/false)) {}
}

bool StepCache::evictOldest(bool onlyTrials) {
    // A step goes only after those that follow it, since its address is in their keys.
    const auto oldest = std::ranges::find_if(m_entries, [&](const Entry& entry) {
        return (entry.isTrial || !onlyTrials) && entry.step.use_count() == 1 && !m_following.contains(entry.step.get());
    });
    if (oldest == m_entries.end()) return false;

    const auto [first, last] = m_following.equal_range(oldest->before);
    m_following.erase(std::find_if(first, last, [&](const auto& link) { return link.second == oldest; }));
    m_bytes -= oldest->bytes;
    if (oldest->isTrial) m_trialBytes -= oldest->bytes;
    m_entries.erase(oldest);
    return true;
}

int64_t StepCache::bytes() const {
    const std::lock_guard lock(m_mutex);
    return m_bytes;
}

int64_t StepCache::stepsRun() const {
    const std::lock_guard lock(m_mutex);
    return m_stepsRun;
}

} // namespace dg
