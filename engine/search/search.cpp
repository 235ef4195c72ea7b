#include "engine/search/search.h"

#include "engine/search/points.h"

namespace dg {

Search::Search(Evaluator& evaluator, const WhatIf& users, const TuningSettings& settings, Clock::time_point deadline,
               Job job)
    : m_goal(settings.goal), m_exploresUntil(deadline - (deadline - Clock::now()) / 3), m_deadline(deadline),
      m_job(std::move(job)), m_trials(evaluator, users, settings.goal, settings.tools, m_job.withoutProgress()),
      m_ranking(m_trials, users.recipe, settings.goal),
      m_explorer(m_trials, m_ranking, settings.keepsEdges, settings.seed, jobUntil(m_exploresUntil)) {}

Job Search::jobUntil(const Clock::time_point& deadline) const {
    return {[this, &deadline] { return m_job.isCancelled() || Clock::now() > deadline; }, m_job.onProgress};
}

void Search::whileThereIsTime(const std::function<void()>& work) {
    try {
        work();
    } catch (const Error& error) {
        if (error.kind() != Error::Kind::Cancelled) throw;
        m_wasCutShort = true;
    }
}

Tuning::State Search::run(bool isOneOfSeveral) {
    bool isWorthIt = true;
    whileThereIsTime([&] { price(m_trials.all().front(), m_job); });
    whileThereIsTime([&] { isWorthIt = explore(isOneOfSeveral); });
    if (!isWorthIt) return Tuning::State::Done;

    m_exploresUntil = m_deadline;
    whileThereIsTime([&] { confirmBest(); });
    whileThereIsTime([&] { confirmRivals(); });
    if (!isOneOfSeveral || m_ranking.standingOf(chosen()).meetsGoals()) whileThereIsTime([&] { confirmTradeOffs(); });
    // A recipe that was not confirmed is no answer, so this may run over.
    whileThereIsTime([&] {
        while (!chosen().price) confirm(chosen(), m_job);
        checkAccuracy(chosen(), m_job);
    });
    if (m_job.isCancelled()) return Tuning::State::Stopped;
    return m_wasCutShort ? Tuning::State::OutOfTime : Tuning::State::Done;
}

Tuning Search::tuning() const { return tuningOf(m_trials, m_ranking, chosen(), m_goal); }

/// The best that is known to meet the goals. Failing that, the best.
const Trial& Search::chosen() const {
    const Trial* chosen = nullptr;
    const auto rankOf = [&](const Trial& trial) { return m_ranking.standingOf(trial).rank(); };
    for (const Trial& trial : m_trials.all())
        if (trial.isConfirmed() && m_ranking.standingOf(trial).meetsGoals() &&
            (!chosen || rankOf(trial) < rankOf(*chosen)))
            chosen = &trial;
    return chosen ? *chosen : m_explorer.best();
}

void Search::price(const Trial& trial, const Job& job) {
    if (trial.price) return;
    job.report("Confirming the time and the memory", -1);
    m_trials.price(trial, job.withoutProgress());
    m_ranking.learnPrice(trial);
}

void Search::checkAccuracy(const Trial& trial, const Job& job) {
    if (trial.rightness) return;
    job.report("Confirming the accuracy on other samples", -1);
    m_trials.checkAccuracy(trial, job.withoutProgress());
    m_ranking.learnAccuracy(trial);
}

void Search::confirm(const Trial& trial, const Job& job) {
    price(trial, job);
    if (trial.price) checkAccuracy(trial, job);
}

/// That is the accuracy that an export would have, which cures a program that is not right.
void Search::keepUsersAccuracy() {
    const Job job = jobUntil(m_exploresUntil);
    const Trial& users = m_trials.all().front();
    m_ranking.keepAccuracyOf(users);
    checkAccuracy(users, job);
    if (!users.rightness->answer.isNo()) return;
    for (const Trial* cured : m_trials.toggleEach(users, m_trials.editsOfKind(RecipeEdit::Kind::ModelCure), job))
        if (cured->estimate) m_ranking.keepAccuracyOf(*cured);
}

/// False if it gives up.
bool Search::explore(bool isOneOfSeveral) {
    constexpr double kOutOfReach = 1.5;
    const Job job = jobUntil(m_exploresUntil);
    const Trial& structure = m_explorer.findStructure();
    if (isOneOfSeveral && m_ranking.standingOf(structure).time > kOutOfReach) {
        price(m_explorer.best(), job);
        return false;
    }
    if (!m_goal.isSet()) keepUsersAccuracy();
    m_explorer.tryFoundations(structure);
    // The layers are then tuned to what other samples show, and a search that is stopped has an answer.
    confirm(m_explorer.best(), job);
    m_explorer.tuneLayers();
    m_explorer.polish();
    return true;
}

/// Each confirmation corrects the estimates, so another trial may then come first.
void Search::confirmBest() {
    constexpr int kMostRounds = 16;
    const Job job = jobUntil(m_deadline);
    for (int round = 0; round < kMostRounds && !m_explorer.best().isConfirmed(); ++round) {
        const Trial& best = m_explorer.best();
        price(best, job);
        if (&m_explorer.best() == &best) checkAccuracy(best, job);
        m_explorer.climb(m_explorer.best());
        if (m_explorer.best().isConfirmed() && &m_explorer.best() != &best) m_explorer.polish();
    }
}

/// Estimates are off by a few percent, and few samples by a decibel or so. Some that seem to fall short may come first.
void Search::confirmRivals() {
    constexpr double kTimeError = 1.04, kNoiseError = 1.4, kLeastGain = 1.005;
    constexpr size_t kMostRivals = 24;
    const Job job = jobUntil(m_deadline);
    const auto isInReach = [&](const Trial& trial, const Standing& first) {
        const Standing own = m_ranking.standingOf(trial);
        const double costError = trial.price ? 1 : kTimeError, noiseError = trial.rightness ? 1 : kNoiseError;
        const bool hasOwnError =
            m_ranking.minimizesTime() && m_trials.all().front().price->figures.basis == Basis::Vendor;
        return own.accuracy <= noiseError && std::max({own.time, own.sram, own.flash}) <= costError &&
               (!first.meetsGoals() || own.objective * kLeastGain < first.objective * (hasOwnError ? costError : 1));
    };
    for (size_t count = 0; count < kMostRivals; ++count) {
        const Standing first = m_ranking.standingOf(chosen());
        const Trial* rival = nullptr;
        const auto doubtOf = [&](const Trial& trial) {
            const Standing own = m_ranking.standingOf(trial);
            return own.objective * (1 + own.excess / 2);
        };
        // Equal noise means equal outputs.
        std::set<double> missed;
        for (const Trial& trial : m_trials.all())
            if (trial.estimate && trial.rightness && trial.rightness->answer.isNo())
                missed.insert(trial.estimate->noise);
        for (const Trial& trial : m_trials.all())
            if (trial.estimate && !trial.isConfirmed() && !missed.contains(trial.estimate->noise) &&
                isInReach(trial, first) && (!rival || doubtOf(trial) < doubtOf(*rival)))
                rival = &trial;
        if (!rival) return;
        job.report("Confirming a close rival", -1);
        m_trials.price(*rival, job.withoutProgress());
        if (rival->price && isInReach(*rival, first)) m_trials.checkAccuracy(*rival, job.withoutProgress());
    }
}

/// The nearest on each side that differ enough to be a choice, and what the best one's edits each buy.
void Search::confirmTradeOffs() {
    constexpr double kNoiseApart = 1.4;
    constexpr int kOnEachSide = 2;
    const Job job = jobUntil(m_deadline);
    const Trial& best = chosen();
    std::vector<EditId> local;
    std::ranges::copy_if(best.edits, std::back_inserter(local),
                         [&](EditId edit) { return m_trials.catalogue()[edit].isLocal(); });
    m_trials.toggleEach(best, local, job);

    m_explorer.extendTradeOffs();

    std::vector<const Trial*> front = tradeOffsIn(m_trials, m_ranking);
    for (const bool seeksAccuracy : {true, false}) {
        double noise = best.estimate->noise;
        for (int found = 0; const Trial* trial : front) {
            const double gain = noise / trial->estimate->noise;
            if (found == kOnEachSide || (seeksAccuracy ? gain : 1 / gain) < kNoiseApart) continue;
            noise = trial->estimate->noise;
            ++found;
            job.report("Confirming a trade-off", -1);
            m_trials.price(*trial, job.withoutProgress());
            if (trial->price) m_trials.checkAccuracy(*trial, job.withoutProgress());
        }
        std::ranges::reverse(front);
    }
}

} // namespace dg
