#include "engine/search/ranking.h"

namespace dg {
namespace {

/// An edit must be worth this share of the objective. Integer edges change the firmware, so they are a last resort.
constexpr double kPriceOfEdit = 0.001, kPriceOfIntegerIo = 1000;
/// Until a trial is confirmed: the points of top-1 that a noise of 1 costs, about as pretrained classifiers show.
constexpr double kPointsPerNoise = 35;
/// So that a goal of 0 can be divided by.
constexpr double kFinestPoints = 0.05;
/// About 1 dB.
constexpr double kNoiseForFree = 1.25;

double noiseAt(double sqnrDb) { return std::pow(10, -sqnrDb / 10); }

} // namespace

double Standing::rank() const {
    constexpr double kOutside = 1000, kWeightOfObjective = 0.02;
    return meetsGoals() ? std::log(objective)
                        : kOutside + std::log1p(excess) + kWeightOfObjective * std::log(objective);
}

double Standing::meritOf(const Standing& next) const {
    if (next.rank() >= rank()) return 0;
    constexpr double kLeast = 1e-4;
    const double objectiveGain = std::log(objective / next.objective);
    double price = kLeast + std::max(-objectiveGain, 0.0);
    for (const auto bound :
         {&Standing::accuracy, &Standing::comfort, &Standing::time, &Standing::sram, &Standing::flash})
        price += std::max(next.*bound - this->*bound, 0.0);
    return std::max(meetsGoals() ? objectiveGain : excess - next.excess, kLeast * kLeast) / price;
}

Ranking::Ranking(const Trials& trials, const Recipe& budgets, const AccuracyGoal& goal)
    : m_trials(trials), m_goal(goal), m_maxMs(budgets.maxMs), m_sramBytes(static_cast<double>(budgets.memoryBudget)),
      m_flashBytes(static_cast<double>(budgets.flashBudget)) {
    if (goal.minSqnrDb) m_allowance.most = noiseAt(*goal.minSqnrDb);
    if (goal.maxTop1Drop)
        m_allowance.most = std::min(m_allowance.most, std::max(*goal.maxTop1Drop, kFinestPoints) / kPointsPerNoise);
}

Standing Ranking::standingOf(const Trial& trial) const {
    return standingOf(trial.edits, expectedOf(trial), trial.rightness ? shownBy(trial) : allowanceFor(trial.edits));
}

Standing Ranking::standingOf(const Edits& edits, const Amounts& estimate) const {
    return standingOf(edits, corrected(estimate), allowanceFor(edits));
}

Standing Ranking::standingOf(const Edits& edits, const Amounts& amounts, const Allowance& allowance) const {
    const auto shareOf = [](double amount, double budget) { return budget > 0 ? amount / budget : 0; };
    Standing standing{.accuracy = amounts.noise / allowance.most,
                      .comfort = amounts.noise / allowance.comfortable,
                      .time = shareOf(amounts.longestTime, m_maxMs),
                      .sram = shareOf(amounts.sramBytes(), m_sramBytes),
                      .flash = shareOf(amounts.flashBytes, m_flashBytes)};
    for (const double share : {standing.accuracy, standing.time, standing.sram, standing.flash})
        standing.excess += std::max(share - 1, 0.0);

    constexpr double kWeightOfTime = 0.05;
    standing.objective = minimizesTime() ? amounts.time * std::pow(std::max(standing.comfort, 1.0), 2)
                                         : amounts.noise * std::pow(amounts.time, kWeightOfTime);
    standing.objective *= 1 + kPriceOfEdit * static_cast<double>(edits.size());
    if (m_trials.catalogue().holds(edits, RecipeEdit::Kind::IntegerIo)) standing.objective *= kPriceOfIntegerIo;
    return standing;
}

Amounts Ranking::expectedOf(const Trial& trial) const {
    Amounts amounts = trial.price ? trial.price->amounts : corrected(*trial.estimate);
    amounts.noise = trial.estimate->noise;
    return amounts;
}

std::optional<double> Ranking::neededDb() const {
    return m_goal.isSet() ? std::optional(Amounts{.noise = m_allowance.most}.sqnrDb()) : std::nullopt;
}

void Ranking::learnPrice(const Trial& trial) {
    if (!trial.price) return;
    const auto learn = [&](double Amounts::* figure, double found) {
        if (found > 0 && (*trial.estimate).*figure > 0) m_factors.*figure = found / (*trial.estimate).*figure;
    };
    for (const auto figure : {&Amounts::time, &Amounts::longestTime, &Amounts::flashBytes})
        learn(figure, trial.price->amounts.*figure);
    // Whether a trial can fit depends on the setting that takes the least.
    const bool triesSettings =
        std::ranges::any_of(m_trials.all(), [](const Trial& each) { return each.price && each.price->leastNpuBytes; });
    if (trial.price->leastNpuBytes || !triesSettings)
        learn(&Amounts::npuBytes, trial.price->leastNpuBytes.value_or(trial.price->amounts.npuBytes));
}

void Ranking::learnAccuracy(const Trial& trial) {
    Allowance shown = shownBy(trial);
    // Each miss asks for more room, so that the search does not creep along the goal.
    constexpr double kRoomPerMiss = 0.04;
    if (trial.estimate->noise > shown.most) {
        ++m_misses;
        shown.most /= 1 + kRoomPerMiss * m_misses * m_misses;
    }
    if (!m_goal.isSet()) {
        m_allowance.most = std::min(m_allowance.most, shown.most);
        return;
    }
    m_allowances[m_trials.catalogue().foundationOf(trial.edits)] = m_allowance = shown;
}

void Ranking::keepAccuracyOf(const Trial& trial) { m_allowance.comfortable = kNoiseForFree * trial.estimate->noise; }

Amounts Ranking::corrected(Amounts estimate) const {
    for (const auto figure : {&Amounts::time, &Amounts::longestTime, &Amounts::npuBytes, &Amounts::flashBytes})
        estimate.*figure *= m_factors.*figure;
    return estimate;
}

Ranking::Allowance Ranking::allowanceFor(const Edits& edits) const {
    const auto own = m_allowances.find(m_trials.catalogue().foundationOf(edits));
    return own == m_allowances.end() ? m_allowance : own->second;
}

/// Both the error on other samples and the loss of top-1 grow about as the jury's noise does.
Ranking::Allowance Ranking::shownBy(const Trial& trial) const {
    const Rightness& found = *trial.rightness;
    const double noise = trial.estimate->noise;
    double share = m_goal.minSqnrDb ? noiseAt(found.sqnrDb - *m_goal.minSqnrDb) : 0;
    Allowance shown{.comfortable = m_goal.isSet() ? INFINITY : m_allowance.comfortable};
    if (const auto& drop = found.topOne) {
        // Labels are noisy, and the best of many trials is likely a lucky one. So both figures should leave room.
        constexpr double kRoomOverEstimate = 1.15, kLeastShare = 0.25;
        const double goal = std::max(*m_goal.maxTop1Drop, kFinestPoints);
        const double risk =
            std::max(drop->points + std::min(drop->standardError, goal / 4), kRoomOverEstimate * drop->estimated);
        shown.comfortable = noise / std::max(risk / goal, kLeastShare);
        share = std::max({share, drop->points / goal, std::min(drop->estimated / goal / 2, 1.0), kLeastShare});
    }
    constexpr double kShareIfLost = 2;
    if (found.answer.isNo() && share <= 1) share = kShareIfLost;
    if (share > 0) shown.most = noise / share;
    return shown;
}

} // namespace dg
