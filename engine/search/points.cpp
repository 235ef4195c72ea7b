#include "engine/search/points.h"

#include <bit>

namespace dg {
namespace {

bool fitsMemory(const Standing& standing) { return standing.sram <= 1 && standing.flash <= 1; }

EditGain gainOf(const EditEffect& effect, bool hasTime) {
    const auto& [without, with] = effect;
    return {with.sqnrDb() - without.sqnrDb(), hasTime ? std::optional(with.time - without.time) : std::nullopt,
            std::llround(with.sramBytes() - without.sramBytes()), std::llround(with.flashBytes - without.flashBytes)};
}

std::vector<TunedEdit> editsOf(const Trial& trial, const Trials& trials) {
    const bool hasTime = trial.figures.ms.has_value();
    std::vector<TunedEdit> edits;
    for (const EditId id : trials.catalogue().inOrder(trial.edits)) {
        TunedEdit& edit = edits.emplace_back(TunedEdit{trials.catalogue()[id].text, trials.catalogue()[id].origin});
        const Trial* without = trials.find(toggled(trial.edits, id));
        if (without && without->estimate) edit.gain = gainOf({*without->estimate, *trial.estimate}, hasTime);
        else if (const EditEffect* effect = trials.effectOf(id, trial.edits)) edit.gain = gainOf(*effect, hasTime);
    }
    if (trial.price && trial.price->setting)
        edits.push_back({.text = trial.price->setting->text,
                         .gain = gainOf({trial.price->withoutSetting, trial.price->amounts}, hasTime)});
    return edits;
}

std::vector<std::string> unmetGoalsOf(const TuningPoint& point, const AccuracyGoal& goal) {
    if (!point.isConfirmed()) return {"It was not confirmed, so its figures are only estimates."};
    const Answer& right = point.assessment->right;
    std::vector<std::string> unmet = missedBudgets(point.recipe, *point.assessment);
    if (goal.isSet() ? !right.isYes() : right.isNo()) unmet.insert(unmet.begin(), right.message);
    return unmet;
}

TuningPoint pointOf(const Trial& trial, const Trials& trials, const Ranking& ranking, const AccuracyGoal& goal) {
    const Amounts expected = ranking.expectedOf(trial);
    TuningPoint point{.recipe = trials.recipeOf(trial),
                      .edits = editsOf(trial, trials),
                      .summary = trials.catalogue().summaryOf(trial.edits),
                      .sqnrDb = expected.sqnrDb(),
                      .time = expected.time,
                      .cost = trial.price ? trial.price->figures : trial.figures,
                      .rightness = trial.rightness,
                      .fits = fitsMemory(ranking.standingOf(trial)),
                      .isUsers = trial.edits.empty()};
    if (point.cost.ms) point.cost.ms = expected.time;
    point.cost.sramBytes = std::llround(expected.sramBytes());
    point.cost.flashBytes = std::llround(expected.flashBytes);
    if (trial.price) {
        const Answer unchecked{.message = "It was not checked on other samples."};
        point.assessment = {trial.rightness ? trial.rightness->answer : unchecked, trial.price->fast,
                            trial.price->fits};
    }
    point.unmet = unmetGoalsOf(point, goal);
    return point;
}

} // namespace

std::vector<const Trial*> tradeOffsIn(const Trials& trials, const Ranking& ranking) {
    std::vector<std::tuple<bool, double, double, size_t>> order;
    for (size_t i = 0; i < trials.all().size(); ++i)
        if (const Trial& trial = trials.all()[i]; trial.estimate)
            order.emplace_back(!fitsMemory(ranking.standingOf(trial)), ranking.expectedOf(trial).time,
                               trial.estimate->noise, i);
    std::ranges::sort(order);

    // A smaller gain is chance.
    constexpr double kLeastGain = 1.025;
    std::vector<const Trial*> front;
    for (const auto& [isTooLarge, time, noise, index] : order)
        if (isTooLarge == std::get<0>(order.front()) &&
            (front.empty() || kLeastGain * noise < front.back()->estimate->noise))
            front.push_back(&trials.all()[index]);
    return front;
}

Tuning tuningOf(const Trials& trials, const Ranking& ranking, const Trial& best, const AccuracyGoal& goal) {
    constexpr size_t kMostOthers = 300;
    const std::vector<const Trial*> front = tradeOffsIn(trials, ranking);
    // A power of two, so that points only leave the plot as it fills.
    const size_t stride = std::bit_ceil(trials.all().size() / kMostOthers + 1);
    Tuning tuning{.goal = goal,
                  .neededDb = ranking.neededDb(),
                  .searchSamples = trials.jurySamples(),
                  .trials = trials.all().size()};
    for (size_t i = 0; i < trials.all().size(); ++i) {
        const Trial& trial = trials.all()[i];
        const bool isTradeOff = std::ranges::count(front, &trial) > 0;
        if (!trial.estimate || (i % stride != 0 && !isTradeOff && !trial.price && &trial != &best)) continue;
        if (&trial == &best) tuning.bestIndex = tuning.points.size();
        TuningPoint& point = tuning.points.emplace_back(pointOf(trial, trials, ranking, goal));
        point.isTradeOff = isTradeOff;
        point.isBestForTarget = &trial == &best;
    }
    if (best.price) tuning.notes = best.price->notes;
    return tuning;
}

} // namespace dg
