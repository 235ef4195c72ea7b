#pragma once

#include "engine/cost/figures.h"
#include "engine/cost/vendor_cache.h"
#include "engine/simulate/earlier_run.h"

#include <deque>

// Answers "what if?" in figures. Payoffs, blockers, remedy offers, cure offers and comparisons all ask here.
namespace dg {

/// A recipe to try.
struct WhatIf {
    /// On the calibration samples as `base` had them, and with its choice of cures, so that the two can be compared.
    static WhatIf beside(const Compilation& base, Recipe recipe) {
        return {std::move(recipe), base.calibrationStamp, base.cureChoice};
    }

    Recipe recipe;
    size_t calibrationStamp = 0;
    /// Null to choose anew, if the recipe says `auto`.
    CureChoicePtr cureChoice = nullptr;

    bool operator==(const WhatIf&) const = default;
};

/// The first few samples of a set, to measure accuracy on.
struct Probe {
    /// Empty for the model's example input.
    Path samples;
    size_t count = 1;

    bool operator==(const Probe&) const = default;
};

/// What is wanted besides the placement. Each costs more.
struct Measures {
    bool fileBytes = false;
    std::optional<Probe> accuracyOn = std::nullopt;
    /// Also that of the prepared graph in float, on the same samples.
    bool floatAccuracy = false;
    /// Keeps this program's layers, so that later ones run only from where they differ from it.
    bool isBaseline = false;
    /// Time and memory: by our own estimates, or by the vendor's tool if its settings are given.
    bool cost = false;
    std::optional<ToolSettings> tools = std::nullopt;

    bool operator==(const Measures&) const = default;
};

/// Any thread may use it.
class Evaluator {
public:
    Evaluator(ModulePtr module, std::shared_ptr<StepCache> cache)
        : m_module(std::move(module)), m_cache(std::move(cache)) {}

    /// What the module would come to under this recipe. It runs only the steps that the measures need, and remembers
    /// the answer. A model with an op that cannot be run gets no accuracy.
    Figures evaluate(const WhatIf& whatIf, const Measures& measures = {}, const Job& job = {});
    /// What a compilation would come to if these refused ops of its partitioned graph were accepted.
    static Figures evaluateAccepting(const Compilation& compilation, const std::vector<const Node*>& ops);

    /// What the recipe's cure `auto` stands for; null if it has none. Recipes that differ only in pins share the
    /// answer.
    CureChoicePtr cureChoiceFor(const WhatIf& whatIf, const Job& job);

    VendorCache& vendorCache() { return m_vendorCache; }

    /// For a caller that needs more than figures.
    CompilationPtr compileTrial(const WhatIf& whatIf, Phase lastPhase, const Job& job);

private:
    struct Question {
        WhatIf whatIf;
        Measures measures;
        /// Changes when the probe's files do.
        size_t probeStamp;

        bool operator==(const Question&) const = default;
    };
    struct Reference;

    std::optional<Figures> recall(const Question& question);
    Figures measure(const WhatIf& whatIf, const Measures& measures, const Job& job);
    std::shared_ptr<const EarlierRun> baseline();
    std::shared_ptr<const Reference> referenceFor(const Compilation& compilation, const Probe& probe, const Job& job);

    ModulePtr m_module;
    std::shared_ptr<StepCache> m_cache;
    VendorCache m_vendorCache;
    std::mutex m_mutex;
    std::deque<std::pair<Question, Figures>> m_answers;
    /// Each with the recipe that it was chosen for. The mutex is held while choosing, so that none is chosen twice.
    std::deque<WhatIf> m_cureChoices;
    std::timed_mutex m_choosing;
    /// For the probe that was used last.
    std::shared_ptr<const Reference> m_reference;
    std::shared_ptr<const EarlierRun> m_baseline;
};

} // namespace dg
