#pragma once

#include "engine/pipeline/step.h"

#include <list>
#include <mutex>
#include <unordered_map>

// Steps that have run, for any later compilation to reuse. A step's key is the step before it and its stage, with the
// stage's parameters compared by value. Weights are never hashed: the first step's key is the model object itself.
namespace dg {

class StepCache {
public:
    static constexpr int64_t kDefaultBudget = int64_t{1} << 30;

    /// Steps that only trials have used get an eighth of the budget, so a search cannot push out the user's history.
    enum class Purpose { Recipe, Trial };

    /// The steps used longest ago go when it is over budget. One that is in use elsewhere stays: that frees nothing.
    explicit StepCache(int64_t budgetBytes = kDefaultBudget) : m_budgetBytes(budgetBytes) {}

    /// Runs the stage unless its result is here. `before` is null, or came from this cache. Any thread may call this.
    StepPtr stepAfter(const StepPtr& before, const Stage& stage, Purpose purpose, const Job& job);

    /// Frees the steps that only trials have used, and that nothing holds.
    void forgetTrials();

    /// An estimate of the memory that its steps hold.
    int64_t bytes() const;
    /// How many times it has had to run a stage.
    int64_t stepsRun() const;

private:
    struct Entry {
        const Step* before;
        Stage stage;
        StepPtr step;
        int64_t bytes;
        bool isTrial;
    };
    using Entries = std::list<Entry>;

    StepPtr reuse(const Step* before, const Stage& stage, Purpose purpose);
    void trim();
    bool evictOldest(bool onlyTrials);

    const int64_t m_budgetBytes;
    mutable std::mutex m_mutex;
    /// The one used longest ago comes first.
    Entries m_entries;
    std::unordered_multimap<const Step*, Entries::iterator> m_following;
    int64_t m_bytes = 0, m_trialBytes = 0, m_stepsRun = 0;
};

} // namespace dg
