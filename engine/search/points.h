#pragma once

#include "engine/search/ranking.h"
#include "engine/search/tuning.h"

// A search's trials as the user sees them.
namespace dg {

/// Those that no other beats in both time and noise, the fastest first. Where any fit the memory budgets, only those.
std::vector<const Trial*> tradeOffsIn(const Trials& trials, const Ranking& ranking);

/// Without the figures of the search as a whole.
Tuning tuningOf(const Trials& trials, const Ranking& ranking, const Trial& best, const AccuracyGoal& goal);

} // namespace dg
