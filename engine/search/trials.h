#pragma once

#include "engine/accuracy/rightness.h"
#include "engine/search/edits.h"
#include "engine/search/pricing.h"
#include "engine/tune/evaluator.h"
#include "engine/tune/jury.h"

// The recipes that a search has tried on one target, and what each came to.
namespace dg {

struct Trial {
    bool isConfirmed() const { return price && rightness; }

    Edits edits;
    /// By our own models, and on the jury's samples. Absent if it does not compile, or the vendor's tool refuses it.
    std::optional<Amounts> estimate = std::nullopt;
    CostFigures figures = {};
    std::optional<Price> price = std::nullopt;
    /// On samples that the jury does not have.
    std::optional<Rightness> rightness = std::nullopt;
};

/// Two trials that differ in one edit.
struct EditEffect {
    Amounts without, with;
};

/// It tries no recipe twice, and a trial stays where it is. For one thread.
class Trials {
public:
    /// Tries the user's recipe, and throws if that fails.
    Trials(Evaluator& evaluator, WhatIf users, const AccuracyGoal& goal, ToolSettings tools, const Job& job);

    const EditCatalogue& catalogue() const { return m_catalogue; }
    /// The first has no edits.
    const std::deque<Trial>& all() const { return m_trials; }
    size_t jurySamples() const { return m_jury->samples(); }
    /// Null if it has not been tried.
    const Trial* find(const Edits& edits) const;
    /// With the vendor's setting, once it has its price.
    Recipe recipeOf(const Trial& trial) const;

    /// The edits of the whole model that are of this kind.
    std::vector<EditId> editsOfKind(RecipeEdit::Kind kind) const;
    /// The local edits that can go with these.
    const std::vector<EditId>& localEditsFor(const Edits& edits, const Job& job);
    /// As it was last seen beside the foundation of these edits; null if it never was.
    const EditEffect* effectOf(EditId edit, const Edits& edits) const;
    /// Whether the cure `auto` has this step in that trial.
    bool runsStep(const Trial& trial, const std::string& name, const Job& job);

    const Trial& estimate(const Edits& edits, const Job& job);
    /// Tries `from` with each of these edits put in or taken out, and notes their effects.
    std::vector<const Trial*> toggleEach(const Trial& from, const std::vector<EditId>& edits, const Job& job);
    void price(const Trial& trial, const Job& job);
    void checkAccuracy(const Trial& trial, const Job& job);

private:
    /// Trials with equal keys share their calibration and their fitted weights.
    using SharingKey = std::pair<Edits, bool>;

    SharingKey sharingKeyOf(const Edits& edits) const;
    bool isHeld(const Edits& edits) const;
    void hold(const Edits& edits, const CompilationPtr& compilation);
    Recipe recipeWith(const Edits& edits) const;
    CompilationPtr compile(Recipe recipe, const Job& job) const;
    CompilationPtr compileAndHold(const Edits& edits, const Job& job);
    Trial trialOf(const Edits& edits, const Compilation& compilation, const Job& job) const;
    const Trial& keep(Trial trial);
    Trial& edit(const Trial& trial) { return *m_byEdits.at(trial.edits); }

    Evaluator& m_evaluator;
    WhatIf m_users;
    AccuracyGoal m_goal;
    ToolSettings m_tools;
    EditCatalogue m_catalogue;
    std::optional<Jury> m_jury;
    std::vector<EditId> m_editsOfModel;
    std::map<Edits, std::vector<EditId>> m_localEdits;
    std::deque<Trial> m_trials;
    std::map<Edits, Trial*> m_byEdits;
    /// By foundation; those of the edits that are not local, under none.
    std::map<std::pair<Edits, EditId>, EditEffect> m_effects;
    /// The cache keeps the steps of these, the latest last.
    std::deque<std::pair<SharingKey, CompilationPtr>> m_held;
};

} // namespace dg
