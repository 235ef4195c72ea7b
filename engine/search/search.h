#pragma once

#include "engine/search/explorer.h"
#include "engine/search/tuning.h"

#include <chrono>

// The search on one target: it explores, confirms what it has found, and keeps to its time.
namespace dg {

class Search {
public:
    using Clock = std::chrono::steady_clock;

    /// Tries the user's recipe. The job hears of each step.
    Search(Evaluator& evaluator, const WhatIf& users, const TuningSettings& settings, Clock::time_point deadline,
           Job job);

    /// If it is one of several chips, it gives up where the time budget is out of reach.
    Tuning::State run(bool isOneOfSeveral);
    /// What there is so far. The job may call it.
    Tuning tuning() const;
    /// Of the best so far; see `Standing::rank`.
    double rank() const { return m_ranking.standingOf(chosen()).rank(); }

private:
    Job jobUntil(const Clock::time_point& deadline) const;
    void whileThereIsTime(const std::function<void()>& work);
    const Trial& chosen() const;
    void price(const Trial& trial, const Job& job);
    void checkAccuracy(const Trial& trial, const Job& job);
    void confirm(const Trial& trial, const Job& job);
    void keepUsersAccuracy();
    bool explore(bool isOneOfSeveral);
    void confirmBest();
    void confirmRivals();
    void confirmTradeOffs();

    AccuracyGoal m_goal;
    /// Exploring ends at the first, to leave time for confirming.
    Clock::time_point m_exploresUntil, m_deadline;
    Job m_job;
    Trials m_trials;
    Ranking m_ranking;
    Explorer m_explorer;
    bool m_wasCutShort = false;
};

} // namespace dg
