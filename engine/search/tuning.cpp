#include "engine/search/tuning.h"

#include "engine/pipeline/recipe_model.h"
#include "engine/search/search.h"
#include "engine/support/text.h"

namespace dg {
namespace {

using Clock = Search::Clock;
using Seconds = std::chrono::duration<double>;

/// Without evaluation samples, there would be none that the search and the scales have not seen.
bool needsHoldingOut(Evaluator& evaluator, WhatIf users, const Job& job) {
    constexpr size_t kFewestSamples = 12;
    if (users.recipe.hasUnseenSamples()) return false;
    users.recipe.cures.clear();
    const CompilationPtr plain = evaluator.compileTrial(users, Phase::Calibrate, job);
    const auto& statistics = plain->result().statistics;
    return statistics && statistics->samples >= kFewestSamples && !takesConsecutiveCalls(*plain->model);
}

/// Gathers the searches of all targets into one result.
class Tuner {
public:
    Tuner(Evaluator& evaluator, WhatIf users, const TuningSettings& settings, const Job& job,
          const std::function<void(const Tuning&)>& onChange)
        : m_evaluator(evaluator), m_users(std::move(users)), m_settings(settings), m_job(job), m_onChange(onChange),
          m_target(findTarget(m_users.recipe.target).name) {}

    Tuning run() {
        const std::vector<std::string> targets =
            m_settings.targets.empty() ? std::vector{m_target} : chipsNamed(m_settings.targets);
        m_job.report("Compiling the recipe as it is", 0);
        WhatIf first = m_users;
        if (targets.front() != m_target) first.recipe = retargeted(first.recipe, targets.front());
        m_holdsOut = needsHoldingOut(m_evaluator, first, m_job);

        for (size_t i = 0; i < targets.size() && m_found.state != Tuning::State::Stopped; ++i) {
            const bool isLast = i + 1 == targets.size();
            const auto searched = attempt([&] { searchOn(targets[i], isLast ? 1 : 0.5, targets.size() > 1); });
            if (!searched) noteFailure(targets[i], searched.error(), isLast);
            if (!m_found.points.empty() && m_found.meetsGoals()) break;
        }
        if (m_found.state == Tuning::State::Running) m_found.state = Tuning::State::Done;
        m_found.seconds = elapsed();
        return std::move(m_found);
    }

private:
    double elapsed() const { return Seconds(Clock::now() - m_start).count(); }

    /// One chip's failure does not end the search of the others.
    void noteFailure(const std::string& target, const Error& error, bool isLast) {
        const bool isStopped = m_job.isCancelled();
        if (error.kind() == Error::Kind::Bug || (m_found.points.empty() && (isLast || isStopped))) throw error;
        if (isStopped) m_found.state = Tuning::State::Stopped;
        else m_found.notes.push_back(fmt::format("{} was left out: {}.", target, error.what()));
    }

    void searchOn(const std::string& target, double shareOfTime, bool isOneOfSeveral) {
        WhatIf users = m_users;
        if (target != m_target) users.recipe = retargeted(users.recipe, target);
        users.recipe.holdsOut |= m_holdsOut;
        const Seconds allowed(shareOfTime * std::max(m_settings.seconds - elapsed(), 0.0));

        const Search* running = nullptr;
        const auto onProgress = [&](const std::string& activity, double) {
            if (running && m_onChange && Clock::now() > m_nextChange) publish(joinedWith(*running, target));
            if (m_job.onProgress)
                m_job.onProgress(isOneOfSeveral ? target + ": " + activity : activity,
                                 std::min(elapsed() / m_settings.seconds, 1.0));
        };
        Search search(m_evaluator, users, m_settings,
                      Clock::now() + std::chrono::duration_cast<Clock::duration>(allowed),
                      {m_job.wantsToStop, onProgress});
        running = &search;
        const Tuning::State state = search.run(isOneOfSeveral);
        m_found = joinedWith(search, target);
        m_bestRank = std::min(m_bestRank, search.rank());
        if (state != Tuning::State::Done) m_found.state = state;
    }

    void publish(Tuning tuning) {
        tuning.state = Tuning::State::Running;
        m_onChange(tuning);
        m_nextChange = Clock::now() + std::chrono::milliseconds(250);
    }

    /// Of the chips before, only the points that are worth a look stay.
    Tuning joinedWith(const Search& search, const std::string& target) const {
        Tuning joined = search.tuning();
        for (TuningPoint& point : joined.points) {
            if (m_holdsOut)
                point.edits.insert(point.edits.begin(), {"Hold out every third calibration sample, to check on"});
            if (target != m_target)
                point.edits.insert(point.edits.begin(), {"Compile for " + findTarget(target).title});
            point.isUsers = point.isUsers && target == m_target;
        }
        const bool comesFirst = joined.meetsGoals() || search.rank() < m_bestRank;
        for (size_t i = 0; i < m_found.points.size(); ++i) {
            const TuningPoint& point = m_found.points[i];
            if (i == m_found.bestIndex && !comesFirst) joined.bestIndex = joined.points.size();
            if (point.isBestForTarget || point.isUsers || point.isConfirmed()) joined.points.push_back(point);
        }
        for (const std::string& note : m_found.notes)
            if (std::ranges::count(joined.notes, note) == 0) joined.notes.push_back(note);
        joined.trials += m_found.trials;
        joined.state = m_found.state;
        joined.hasSeveralTargets = !m_settings.targets.empty();
        joined.seconds = elapsed();
        return joined;
    }

    Evaluator& m_evaluator;
    WhatIf m_users;
    const TuningSettings& m_settings;
    const Job& m_job;
    const std::function<void(const Tuning&)>& m_onChange;
    std::string m_target;
    Clock::time_point m_start = Clock::now(), m_nextChange = m_start;
    bool m_holdsOut = false;
    Tuning m_found;
    double m_bestRank = INFINITY;
};

} // namespace

std::vector<std::string> chipsNamed(const std::vector<std::string>& words) {
    std::multimap<int64_t, std::string> chips;
    for (const Target& target : listedTargets())
        if (const Flow flow = flowOf({.target = target.name}); flow.hardware)
            chips.emplace(flow.npuModel.macsPerCycle, target.name);
    const auto covers = [](const std::string& word, const std::string& name) {
        return lowercase(word) == "all" || (name + "-").starts_with(lowercase(word) + "-");
    };
    for (const std::string& word : words)
        if (std::ranges::none_of(chips, [&](const auto& chip) { return covers(word, chip.second); }))
            rejectUsage("'{}' names no chip. Give all, a family such as ethos or ethos-u55, or some of {}", word,
                        join(chips, ", ", [](const auto& chip) { return chip.second; }));
    std::vector<std::string> names;
    for (const auto& chip : chips)
        if (std::ranges::any_of(words, [&](const std::string& word) { return covers(word, chip.second); }))
            names.push_back(chip.second);
    return names;
}

Tuning tune(Evaluator& evaluator, const WhatIf& users, const TuningSettings& settings, const Job& job,
            const std::function<void(const Tuning&)>& onChange) {
    return Tuner(evaluator, users, settings, job, onChange).run();
}

} // namespace dg
