#pragma once

#include "engine/search/ranking.h"

#include <random>

// Finds better recipes, by estimates and the jury's few samples alone.
namespace dg {

/// What it tries depends on the seed and on the trials' figures, never on the clock.
class Explorer {
public:
    /// It says what it is doing through the job, which may stop it between any two trials.
    Explorer(Trials& trials, const Ranking& ranking, bool keepsEdges, uint32_t seed, Job job);

    const Trial& best() const;

    /// The layout and the remedies under which the user's recipe is fastest.
    const Trial& findStructure();
    /// Tries the cure `auto` and each precision for the whole model.
    void tryFoundations(const Trial& structure);
    /// Tunes the layers of each of those that may yet come first.
    void tuneLayers();
    /// Upsets the best recipe at random and mends it, until that stops paying.
    void polish();
    /// Tries more accurate recipes than the goal needs, so that the user sees what those would cost.
    void extendTradeOffs();
    /// Puts in or takes out one local edit at a time, the most worthwhile first, while that helps.
    const Trial& climb(const Trial& start, const Edits& fixed = {});

private:
    struct Step {
        EditId edit;
        double merit;
    };

    const Trial& withEdit(const Trial& from, EditId edit);
    const Trial& fastestAround(const Trial& start, const std::vector<EditId>& edits);
    void addFoundation(const Trial& trial);
    void tryCured(const Trial& uncured);
    void tuneLayersOf(const Trial& foundation);
    const Trial& movedTo(const Edits& foundation, const Trial& trial);
    void upsetLayers(const Trial& first);
    void upsetFoundation(const Trial& first);
    bool mayComeFirst(const Trial& trial) const;
    bool mayHelp(EditId edit, const Trial& trial, const Standing& standing) const;
    std::vector<Step> stepsFrom(const Trial& trial, const Edits& fixed);
    std::vector<EditId> localEditsFor(const Trial& trial);

    Trials& m_trials;
    const Ranking& m_ranking;
    bool m_keepsEdges;
    std::mt19937 m_random;
    Job m_job;
    std::vector<const Trial*> m_foundations;
    /// Beside 16-bit results, layers in float are seldom worth their time.
    bool m_triesFloat = false;
};

} // namespace dg
