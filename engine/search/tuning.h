#pragma once

#include "engine/accuracy/rightness.h"
#include "engine/tune/assessment.h"
#include "engine/tune/evaluator.h"

// Searches for the recipe that serves the user's goals best.
namespace dg {

/// The budgets are the recipe's.
struct TuningSettings {
    static constexpr double kUsualSeconds = 120;

    AccuracyGoal goal = {};
    /// It takes longer only to confirm one recipe.
    double seconds = kUsualSeconds;
    uint32_t seed = 0;
    /// Leaves the inputs and outputs as the firmware has them now.
    bool keepsEdges = false;
    /// Chips to find the smallest of, in place of the recipe's target; see `chipsNamed`.
    std::vector<std::string> targets = {};
    ToolSettings tools = {};
};

/// What an edit changes, by estimate.
struct EditGain {
    double decibels = 0;
    std::optional<double> ms = std::nullopt;
    int64_t sramBytes = 0, flashBytes = 0;
};

struct TunedEdit {
    /// "Give conv2d_3 a 16-bit result"
    std::string text;
    OriginId origin = -1;
    /// Absent if it was tried only together with others.
    std::optional<EditGain> gain = std::nullopt;
};

struct TuningPoint {
    bool isConfirmed() const { return rightness && assessment; }

    Recipe recipe;
    /// From the user's recipe.
    std::vector<TunedEdit> edits = {};
    /// Of those that the search has tried, in a few words.
    std::string summary = {};
    /// On the search's own few samples.
    double sqnrDb = 0;
    /// Milliseconds, unless `cost` has none; see `Amounts::time`.
    double time = 0;
    CostFigures cost = {};
    /// On samples that the search never saw.
    std::optional<Rightness> rightness = std::nullopt;
    std::optional<Assessment> assessment = std::nullopt;
    /// Whether it is expected to keep within the memory and flash budgets.
    bool fits = true;
    /// Nothing else that fits its target is both faster and more accurate.
    bool isTradeOff = false;
    bool isUsers = false, isBestForTarget = false;
    /// A sentence for each goal that it misses, or is not shown to meet.
    std::vector<std::string> unmet = {};
};

struct Tuning {
    enum class State { Running, Done, OutOfTime, Stopped };

    const TuningPoint& best() const { return points[bestIndex]; }
    bool meetsGoals() const { return best().unmet.empty(); }

    /// The trade-offs, all that was confirmed, and up to a few hundred of the rest. Never empty.
    std::vector<TuningPoint> points;
    size_t bestIndex = 0;
    AccuracyGoal goal = {};
    /// The `sqnrDb` at which a point is likely to meet that goal.
    std::optional<double> neededDb = std::nullopt;
    size_t searchSamples = 0, trials = 0;
    double seconds = 0;
    State state = State::Running;
    bool hasSeveralTargets = false;
    std::vector<std::string> notes = {};
};

/// Each word is "all", a chip, or the start of several names, as "ethos-u55" is. The smallest NPU comes first.
std::vector<std::string> chipsNamed(const std::vector<std::string>& words);

/// When the job is stopped, it gives the best so far; it throws only if that is before the first trial. `onChange` gets
/// what there is, a few times a second.
Tuning tune(Evaluator& evaluator, const WhatIf& users, const TuningSettings& settings, const Job& job = {},
            const std::function<void(const Tuning&)>& onChange = nullptr);

} // namespace dg
