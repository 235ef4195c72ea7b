#include "engine/search/explorer.h"

#include "engine/support/text.h"

#include <bit>

namespace dg {
namespace {

/// With no more local edits than this, trials are cheap enough to try far more of them.
constexpr size_t kFewEdits = 48;
/// Between two reports of progress. It is not the number of threads, on which no result depends.
constexpr size_t kTrialsAtOnce = 8;

} // namespace

Explorer::Explorer(Trials& trials, const Ranking& ranking, bool keepsEdges, uint32_t seed, Job job)
    : m_trials(trials), m_ranking(ranking), m_keepsEdges(keepsEdges), m_random(seed), m_job(std::move(job)) {}

const Trial& Explorer::best() const {
    return *std::ranges::min_element(m_trials.all(), {}, [&](const Trial& trial) {
        return trial.estimate ? m_ranking.standingOf(trial).rank() : INFINITY;
    });
}

const Trial& Explorer::withEdit(const Trial& from, EditId edit) {
    m_job.report("Trying: " + m_trials.catalogue()[edit].text, -1);
    return *m_trials.toggleEach(from, {edit}, m_job).front();
}

const Trial& Explorer::fastestAround(const Trial& start, const std::vector<EditId>& edits) {
    const auto timeOf = [](const Trial& trial) {
        constexpr double kLeastGain = 0.001;
        return trial.estimate ? trial.estimate->time * (1 + kLeastGain * static_cast<double>(trial.edits.size()))
                              : INFINITY;
    };
    const Trial* fastest = &start;
    for (const EditId edit : edits)
        if (const Trial& next = withEdit(*fastest, edit); timeOf(next) < timeOf(*fastest)) fastest = &next;
    return *fastest;
}

const Trial& Explorer::findStructure() {
    const Trial& users = m_trials.all().front();
    const Trial& plain = m_keepsEdges ? users : fastestAround(users, m_trials.editsOfKind(RecipeEdit::Kind::Layout));
    addFoundation(plain);

    // One remedy may pay only beside another, so they are all put in, and then left out.
    const std::vector<EditId> remedies = m_trials.editsOfKind(RecipeEdit::Kind::Remedy);
    Edits all = plain.edits;
    all.insert(remedies.begin(), remedies.end());
    m_job.report("Trying all remedies", -1);
    const Trial& remedied = m_trials.estimate(all, m_job);
    const Trial& fastest = fastestAround(remedied.estimate ? remedied : plain, remedies);
    addFoundation(fastest);
    return fastest.estimate->time < plain.estimate->time ? fastest : plain;
}

void Explorer::addFoundation(const Trial& trial) {
    if (trial.estimate && std::ranges::count(m_foundations, &trial) == 0) m_foundations.push_back(&trial);
}

void Explorer::tryCured(const Trial& uncured) {
    for (const EditId cure : m_trials.editsOfKind(RecipeEdit::Kind::ModelCure)) {
        const Trial& cured = withEdit(uncured, cure);
        if (!cured.estimate || cured.estimate->noise == uncured.estimate->noise) continue;
        addFoundation(cured);
        for (const EditId skip : m_trials.editsOfKind(RecipeEdit::Kind::SkippedCure)) {
            constexpr double kLeastCost = 1.01;
            const bool costsTime = cured.estimate->time > kLeastCost * uncured.estimate->time;
            if (costsTime && m_trials.runsStep(cured, m_trials.catalogue()[skip].entries.front(), m_job))
                addFoundation(withEdit(cured, skip));
        }
    }
}

void Explorer::tryFoundations(const Trial& structure) {
    tryCured(structure);
    for (const EditId precision : m_trials.editsOfKind(RecipeEdit::Kind::Precision)) {
        const Trial& other = withEdit(structure, precision);
        addFoundation(other);
        if (other.estimate && mayComeFirst(other)) tryCured(other);
    }

    // A remedy may cost accuracy.
    const std::vector<EditId> remedies = m_trials.editsOfKind(RecipeEdit::Kind::Remedy);
    for (const EditId remedy : remedies) {
        const Trial& first = best();
        const Standing standing = m_ranking.standingOf(first);
        const bool lacksAccuracy = standing.accuracy > 1 || standing.comfort > 1 || !m_ranking.minimizesTime();
        if (lacksAccuracy && first.edits.contains(remedy)) addFoundation(withEdit(first, remedy));
    }

    const Standing standing = m_ranking.standingOf(best());
    if (!m_keepsEdges && (standing.time > 1 || standing.sram > 1))
        for (const EditId integerIo : m_trials.editsOfKind(RecipeEdit::Kind::IntegerIo))
            addFoundation(withEdit(best(), integerIo));
}

/// Edits of layers save a little time at most.
bool Explorer::mayComeFirst(const Trial& trial) const {
    constexpr double kMostSaved = 1.1;
    const Standing own = m_ranking.standingOf(trial), first = m_ranking.standingOf(best());
    if (!first.meetsGoals()) return true;
    if (!m_ranking.minimizesTime()) return own.time < kMostSaved;
    return m_ranking.expectedOf(trial).time < kMostSaved * first.objective;
}

void Explorer::tuneLayers() {
    std::ranges::stable_sort(m_foundations, {}, [&](const Trial* trial) {
        return trial->estimate ? m_ranking.standingOf(*trial).rank() : INFINITY;
    });
    for (const Trial* foundation : m_foundations)
        if (foundation->estimate && mayComeFirst(*foundation)) tuneLayersOf(*foundation);
    if (m_ranking.standingOf(best()).accuracy <= 1) return;
    m_triesFloat = true;
    climb(best());
}

void Explorer::tuneLayersOf(const Trial& foundation) {
    climb(foundation);

    // Where the noise drowns the signal, one wider layer shows no gain. From the other end, each loss shows.
    Edits wide = foundation.edits;
    for (const auto kind : {RecipeEdit::Kind::Int16, RecipeEdit::Kind::Float}) {
        if (wide != foundation.edits) break;
        for (const EditId edit : localEditsFor(foundation))
            if (m_trials.catalogue()[edit].kind == kind) wide.insert(edit);
    }
    if (wide == foundation.edits || m_ranking.standingOf(foundation).accuracy <= 1 || !mayComeFirst(foundation)) return;
    const Trial& widest = m_trials.estimate(wide, m_job);
    if (widest.estimate && m_ranking.standingOf(widest).accuracy <= 1) climb(widest);
}

std::vector<EditId> Explorer::localEditsFor(const Trial& trial) {
    std::vector<EditId> edits = m_trials.localEditsFor(trial.edits, m_job);
    const auto isOfKind = [&](RecipeEdit::Kind kind) {
        return [this, kind](EditId edit) { return m_trials.catalogue()[edit].kind == kind; };
    };
    if (m_keepsEdges) std::erase_if(edits, isOfKind(RecipeEdit::Kind::Layout));
    if (!m_triesFloat && edits.size() > kFewEdits && std::ranges::any_of(edits, isOfKind(RecipeEdit::Kind::Int16)))
        std::erase_if(edits, isOfKind(RecipeEdit::Kind::Float));
    std::ranges::stable_sort(edits, {}, [&](EditId edit) { return m_trials.catalogue()[edit].kind; });
    return edits;
}

bool Explorer::mayHelp(EditId edit, const Trial& trial, const Standing& standing) const {
    const RecipeEdit::Kind kind = m_trials.catalogue()[edit].kind;
    if (trial.edits.contains(edit) || kind == RecipeEdit::Kind::Layout || kind == RecipeEdit::Kind::Drop) return true;
    if (kind != RecipeEdit::Kind::Int4)
        return standing.accuracy > 1 || (standing.meetsGoals() && (standing.comfort > 1 || !m_ranking.minimizesTime()));
    return standing.meetsGoals() || std::max({standing.time, standing.sram, standing.flash}) > 1;
}

/// The most worthwhile first. A step that was not tried from here is judged by its effect elsewhere.
std::vector<Explorer::Step> Explorer::stepsFrom(const Trial& trial, const Edits& fixed) {
    const Standing standing = m_ranking.standingOf(trial);
    std::vector<EditId> edits = localEditsFor(trial), unknown;
    std::erase_if(edits, [&](EditId edit) { return fixed.contains(edit) || !mayHelp(edit, trial, standing); });
    std::ranges::copy_if(edits, std::back_inserter(unknown),
                         [&](EditId edit) { return !m_trials.effectOf(edit, trial.edits); });
    for (size_t done = 0; done < unknown.size(); done += kTrialsAtOnce) {
        m_job.report(fmt::format("Trying each layer, {} of {}", done, unknown.size()), -1);
        const auto few = std::span(unknown).subspan(done, std::min(kTrialsAtOnce, unknown.size() - done));
        m_trials.toggleEach(trial, {few.begin(), few.end()}, m_job);
    }

    std::vector<Step> steps;
    for (const EditId edit : edits) {
        const Edits next = toggled(trial.edits, edit);
        const Trial* tried = m_trials.find(next);
        const EditEffect* effect = m_trials.effectOf(edit, trial.edits);
        if (tried ? !tried->estimate : !effect) continue;
        const auto predicted = [&] {
            return next.contains(edit) ? trial.estimate->shifted(effect->without, effect->with)
                                       : trial.estimate->shifted(effect->with, effect->without);
        };
        const double merit =
            standing.meritOf(tried ? m_ranking.standingOf(*tried) : m_ranking.standingOf(next, predicted()));
        if (merit > 0) steps.push_back({edit, merit});
    }
    std::ranges::stable_sort(steps, std::greater(), &Step::merit);
    return steps;
}

const Trial& Explorer::climb(const Trial& start, const Edits& fixed) {
    const Standing toBeat = m_ranking.standingOf(best());
    const Trial* trial = &start;
    while (true) {
        m_job.report("Tuning layers", -1);
        // From here on, more accuracy only takes more time.
        const bool isTooSlow = toBeat.meetsGoals() && m_ranking.minimizesTime() &&
                               m_ranking.standingOf(*trial).accuracy > 1 &&
                               m_ranking.expectedOf(*trial).time > toBeat.objective;
        const std::vector<Step> steps = isTooSlow ? std::vector<Step>() : stepsFrom(*trial, fixed);
        if (steps.empty()) return *trial;
        if (m_trials.find(toggled(trial->edits, steps.front().edit))) {
            trial = m_trials.toggleEach(*trial, {steps.front().edit}, m_job).front();
            continue;
        }
        std::vector<EditId> next{steps.front().edit};
        if (steps.size() > 1) next.push_back(steps[1].edit);
        m_trials.toggleEach(*trial, next, m_job);
    }
}

void Explorer::extendTradeOffs() {
    const Trial& first = best();
    std::vector<EditId> wider = localEditsFor(first);
    std::erase_if(wider, [&](EditId edit) {
        return m_trials.catalogue()[edit].kind != RecipeEdit::Kind::Int16 || first.edits.contains(edit) ||
               !m_trials.effectOf(edit, first.edits);
    });
    std::ranges::stable_sort(wider, std::greater(), [&](EditId edit) {
        constexpr double kLeastShareOfTime = 0.001;
        const auto& [without, with] = *m_trials.effectOf(edit, first.edits);
        return (without.noise - with.noise) / std::max(with.time - without.time, kLeastShareOfTime * without.time);
    });
    m_job.report("Trying more accurate recipes", -1);
    for (Edits edits = first.edits; const EditId edit : wider) {
        edits.insert(edit);
        if (std::has_single_bit(edits.size() - first.edits.size())) m_trials.estimate(edits, m_job);
    }
    for (const Trial* foundation : m_foundations)
        if (foundation->estimate && m_trials.catalogue().holds(foundation->edits, RecipeEdit::Kind::Precision) &&
            !m_trials.catalogue().holds(foundation->edits, RecipeEdit::Kind::ModelCure) &&
            foundation->estimate->time > first.estimate->time)
            for (const EditId cure : m_trials.editsOfKind(RecipeEdit::Kind::ModelCure)) withEdit(*foundation, cure);
}

/// Most local edits have a twin there, though the ops around their layer may differ.
const Trial& Explorer::movedTo(const Edits& foundation, const Trial& trial) {
    const Trial& bare = m_trials.estimate(foundation, m_job);
    if (!bare.estimate) return bare;
    const EditCatalogue& catalogue = m_trials.catalogue();
    Edits edits = foundation;
    for (const EditId edit : localEditsFor(bare))
        if (std::ranges::any_of(trial.edits, [&](EditId own) { return catalogue[own].text == catalogue[edit].text; }))
            edits.insert(edit);
    return m_trials.estimate(edits, m_job);
}

void Explorer::upsetLayers(const Trial& first) {
    const std::vector<EditId> edits = localEditsFor(first);
    if (edits.empty()) return;
    std::vector<EditId> present;
    std::ranges::copy_if(edits, std::back_inserter(present), [&](EditId edit) { return first.edits.contains(edit); });
    Edits upset;
    for (uint32_t count = 1 + m_random() % 3; count > 0; --count) {
        const std::vector<EditId>& from = !present.empty() && m_random() % 2 == 0 ? present : edits;
        upset.insert(from[m_random() % from.size()]);
    }
    const Trial* trial = &first;
    for (const EditId edit : upset) trial = &withEdit(*trial, edit);
    if (trial->estimate) climb(climb(*trial, upset));
}

void Explorer::upsetFoundation(const Trial& first) {
    Edits foundation = m_trials.catalogue().foundationOf(first.edits);
    for (const auto kind : {RecipeEdit::Kind::Remedy, RecipeEdit::Kind::Precision, RecipeEdit::Kind::ModelCure,
                            RecipeEdit::Kind::SkippedCure})
        for (const EditId edit : m_trials.editsOfKind(kind))
            if (m_random() % 3 == 0) foundation = toggled(foundation, edit);
    if (!m_trials.catalogue().holds(foundation, RecipeEdit::Kind::ModelCure))
        for (const EditId skip : m_trials.editsOfKind(RecipeEdit::Kind::SkippedCure)) foundation.erase(skip);
    m_job.report("Trying other remedies and cures", -1);
    for (const Trial* start : {&movedTo(foundation, first), &m_trials.estimate(foundation, m_job)})
        if (start->estimate) climb(*start);
}

void Explorer::polish() {
    constexpr int kPatience = 30, kPatienceIfCheap = 300;
    // The jury is large only where a run takes next to nothing.
    constexpr size_t kLargeJury = 32;
    for (int fruitless = 0;; ++fruitless) {
        const Trial& first = best();
        const bool isCheap = localEditsFor(first).size() <= kFewEdits || m_trials.jurySamples() >= kLargeJury;
        if (fruitless >= (isCheap ? kPatienceIfCheap : kPatience)) return;
        if (isCheap && m_random() % 2 == 0) upsetFoundation(first);
        else upsetLayers(first);
        if (&best() != &first) fruitless = 0;
    }
}

} // namespace dg
