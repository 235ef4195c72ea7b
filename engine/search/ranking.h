#pragma once

#include "engine/search/trials.h"

#include <cmath>

// Which of two trials serves the user's goals better.
namespace dg {

struct Standing {
    bool meetsGoals() const { return excess == 0; }
    /// Lower is better, and all that meet the goals come first.
    double rank() const;
    /// What the step to `next` gains, for what it uses up. Zero if it is no better.
    double meritOf(const Standing& next) const;

    /// How much of each bound it takes: the accuracy goal, the noise that we would rather not pass, and the time, SRAM
    /// and flash budgets. 0 where there is none.
    double accuracy = 0, comfort = 0, time = 0, sram = 0, flash = 0;
    /// By how much it is over them all.
    double excess = 0;
    /// What is minimized within them.
    double objective = 0;
};

/// It learns from each confirmed trial how the estimates of the others are off.
class Ranking {
public:
    Ranking(const Trials& trials, const Recipe& budgets, const AccuracyGoal& goal);

    /// With only a time budget it is the noise that is minimized, and otherwise the time.
    bool minimizesTime() const { return m_goal.isSet() || m_maxMs == 0; }
    /// The trial must have an estimate.
    Standing standingOf(const Trial& trial) const;
    Standing standingOf(const Edits& edits, const Amounts& estimate) const;
    /// The vendor's figures where it has them, and else the corrected estimate.
    Amounts expectedOf(const Trial& trial) const;
    /// The jury's SQNR that is likely to meet the accuracy goal; absent without one.
    std::optional<double> neededDb() const;

    void learnPrice(const Trial& trial);
    void learnAccuracy(const Trial& trial);
    /// Without an accuracy goal, no time is bought with much more noise than this trial has.
    void keepAccuracyOf(const Trial& trial);

private:
    /// The jury's noise at which the accuracy goal is just met, and at which it is met with room to spare.
    struct Allowance {
        double most = INFINITY, comfortable = INFINITY;
    };

    Amounts corrected(Amounts estimate) const;
    Allowance allowanceFor(const Edits& edits) const;
    Allowance shownBy(const Trial& trial) const;
    Standing standingOf(const Edits& edits, const Amounts& amounts, const Allowance& allowance) const;

    const Trials& m_trials;
    AccuracyGoal m_goal;
    double m_maxMs, m_sramBytes, m_flashBytes;
    /// The vendor's figures, as multiples of ours.
    Amounts m_factors{1, 1, 1, 1, 1, 1};
    Allowance m_allowance;
    /// Fitted weights do better on calibration samples than others do, so each foundation has its own.
    std::map<Edits, Allowance> m_allowances;
    int m_misses = 0;
};

} // namespace dg
