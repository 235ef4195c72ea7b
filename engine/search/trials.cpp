#include "engine/search/trials.h"

#include "engine/cost/deployment.h"
#include "engine/support/parallel.h"

namespace dg {
namespace {

/// As many samples as take about as long as compiling does.
JurySettings jurySettingsFor(const Compilation& compilation, const AccuracyGoal& goal) {
    constexpr int64_t kMacsInAll = 1'000'000'000, kMacsOfAnyRun = 8'000'000, kFewest = 8, kHeldOutAtMost = 32;
    const int64_t macs = placementOf(compilation.partitioning()).totalMacs;
    const int64_t samples = std::max(kMacsInAll / (macs + kMacsOfAnyRun), kFewest);
    return {.mostSamples = static_cast<size_t>(samples),
            .leastSamples = static_cast<size_t>(std::min(samples, kHeldOutAtMost)),
            .centresScores = !goal.minSqnrDb};
}

} // namespace

Trials::Trials(Evaluator& evaluator, WhatIf users, const AccuracyGoal& goal, ToolSettings tools, const Job& job)
    : m_evaluator(evaluator), m_users(std::move(users)), m_goal(goal), m_tools(std::move(tools)) {
    const CompilationPtr start = compileAndHold({}, job);
    const RightnessCheck rejectsWhatCannotBeChecked(*start, goal);
    m_jury.emplace(*start, jurySettingsFor(*start, goal), job);
    keep(trialOf({}, *start, job));
    for (RecipeEdit& each : editsOfModel(*start, job)) m_editsOfModel.push_back(m_catalogue.idOf(std::move(each)));
}

const Trial* Trials::find(const Edits& edits) const {
    const auto found = m_byEdits.find(edits);
    return found == m_byEdits.end() ? nullptr : found->second;
}

Recipe Trials::recipeOf(const Trial& trial) const {
    Recipe recipe = recipeWith(trial.edits);
    if (trial.price && trial.price->setting)
        for (const auto& [key, value] : trial.price->setting->options) recipe.options[key] = value;
    return recipe;
}

std::vector<EditId> Trials::editsOfKind(RecipeEdit::Kind kind) const {
    std::vector<EditId> ids = m_editsOfModel;
    std::erase_if(ids, [&](EditId id) { return m_catalogue[id].kind != kind; });
    return ids;
}

const std::vector<EditId>& Trials::localEditsFor(const Edits& edits, const Job& job) {
    const Edits foundation = m_catalogue.foundationOf(edits);
    if (!m_localEdits.contains(foundation)) {
        std::vector<EditId> ids = editsOfKind(RecipeEdit::Kind::Layout);
        if (const auto compilation = catchRejection([&] { return compileAndHold(foundation, job); }))
            for (RecipeEdit& each : editsOfLayers(**compilation, m_users.recipe))
                ids.push_back(m_catalogue.idOf(std::move(each)));
        m_localEdits[foundation] = std::move(ids);
    }
    return m_localEdits.at(foundation);
}

const EditEffect* Trials::effectOf(EditId edit, const Edits& edits) const {
    const auto found = m_effects.find({m_catalogue[edit].isLocal() ? m_catalogue.foundationOf(edits) : Edits(), edit});
    return found == m_effects.end() ? nullptr : &found->second;
}

bool Trials::runsStep(const Trial& trial, const std::string& name, const Job& job) {
    const Step* step = compileAndHold(trial.edits, job)->step(name);
    return step && !step->skipped && step->log.rewrites > 0;
}

const Trial& Trials::estimate(const Edits& edits, const Job& job) {
    if (const Trial* known = find(edits)) return *known;
    return keep(
        catchRejection([&] { return trialOf(edits, *compileAndHold(edits, job), job); }).value_or(Trial{edits}));
}

std::vector<const Trial*> Trials::toggleEach(const Trial& from, const std::vector<EditId>& edits, const Job& job) {
    std::vector<Trial> batch;
    for (const EditId id : edits) {
        const Edits next = toggled(from.edits, id);
        // Side by side, each would repeat the steps that they share.
        if (!isHeld(next) || edits.size() == 1) estimate(next, job);
        else if (!find(next)) batch.push_back({next});
    }
    parallelFor(std::ssize(batch), [&](int64_t i) {
        const Edits& next = batch[i].edits;
        batch[i] =
            catchRejection([&] { return trialOf(next, *compile(recipeWith(next), job), job); }).value_or(batch[i]);
    });
    for (Trial& trial : batch) keep(std::move(trial));

    std::vector<const Trial*> results;
    for (const EditId id : edits) {
        const Trial& next = *results.emplace_back(find(toggled(from.edits, id)));
        if (!from.estimate || !next.estimate) continue;
        m_effects[{m_catalogue[id].isLocal() ? m_catalogue.foundationOf(from.edits) : Edits(), id}] =
            from.edits.contains(id) ? EditEffect{*next.estimate, *from.estimate}
                                    : EditEffect{*from.estimate, *next.estimate};
    }
    return results;
}

void Trials::price(const Trial& trial, const Job& job) {
    if (trial.price) return;
    compileAndHold(trial.edits, job);
    const auto compileWith = [&](const OptionValues& options) {
        Recipe recipe = recipeWith(trial.edits);
        for (const auto& [key, value] : options) recipe.options[key] = value;
        return compile(std::move(recipe), job);
    };
    const bool isFirst = std::ranges::none_of(m_trials, [](const Trial& each) { return each.price.has_value(); });
    try {
        edit(trial).price = priceOf(compileWith, /*triesAll=*/isFirst, m_tools, m_evaluator.vendorCache(), job);
    } catch (const Error& error) {
        // An interrupt ends the tool too.
        job.checkCancelled();
        if (error.kind() != Error::Kind::Vendor || trial.edits.empty()) throw;
        edit(trial).estimate.reset();
    }
}

void Trials::checkAccuracy(const Trial& trial, const Job& job) {
    if (!trial.rightness) edit(trial).rightness = measureRightness(*compileAndHold(trial.edits, job), m_goal, job);
}

Trials::SharingKey Trials::sharingKeyOf(const Edits& edits) const {
    return {m_catalogue.foundationOf(edits), m_catalogue.holds(edits, RecipeEdit::Kind::Int4)};
}

bool Trials::isHeld(const Edits& edits) const {
    return std::ranges::count(m_held, sharingKeyOf(edits), [](const auto& held) { return held.first; }) > 0;
}

void Trials::hold(const Edits& edits, const CompilationPtr& compilation) {
    constexpr size_t kMostHeld = 4;
    const SharingKey key = sharingKeyOf(edits);
    std::erase_if(m_held, [&](const auto& held) { return held.first == key; });
    m_held.emplace_back(key, compilation);
    if (m_held.size() > kMostHeld) m_held.pop_front();
}

Recipe Trials::recipeWith(const Edits& edits) const {
    Recipe recipe = m_users.recipe;
    for (const EditId id : m_catalogue.inOrder(edits)) m_catalogue[id].applyTo(recipe);
    return recipe;
}

CompilationPtr Trials::compile(Recipe recipe, const Job& job) const {
    return m_evaluator.compileTrial({std::move(recipe), m_users.calibrationStamp}, Phase::Program, job);
}

CompilationPtr Trials::compileAndHold(const Edits& edits, const Job& job) {
    CompilationPtr compilation = compile(recipeWith(edits), job);
    hold(edits, compilation);
    return compilation;
}

Trial Trials::trialOf(const Edits& edits, const Compilation& compilation, const Job& job) const {
    const Profile profile = profileOf(compilation, deploymentOf(compilation));
    return {edits, Amounts::of(compilation, profile, m_jury->decibelsOf(compilation, job)), profile.figures()};
}

const Trial& Trials::keep(Trial trial) {
    Trial& kept = m_trials.emplace_back(std::move(trial));
    m_byEdits[kept.edits] = &kept;
    return kept;
}

} // namespace dg
