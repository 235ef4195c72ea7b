#pragma once

#include "engine/tune/evaluator.h"

#include <set>

// The remedies that would help a model, each with its payoff.
namespace dg {

/// A remedy that applies to the model, with what compiling and simulating it showed.
struct RemedyOffer {
    std::string name, summary;
    /// Whether the recipe has it. Either way, the figures compare the recipe with it and without it.
    bool chosen = false;
    /// With the accuracy on the example input, if the model can be run.
    Figures without, with;
    /// The imported ops that it takes off the CPU, wholly or for the most part.
    std::set<OriginId> freedOps;

    bool helps(const std::vector<const Node*>& ops) const;
    /// "−3.1 ms · 4 partitions → 1"
    std::string payoffText() const;
};

/// Compiles once for each remedy that finds something to rewrite. Those that save the most time come first,
/// and those that change the firmware's side follow the others. With `tools`, the costs are the vendor's.
std::vector<RemedyOffer> remedyOffers(const Compilation& compilation, Evaluator& evaluator,
                                      const std::optional<ToolSettings>& tools, const Job& job);
/// The recipe with one remedy on or off. `all` is spelled out.
Recipe withRemedy(const Compilation& compilation, const std::string& name, bool chosen);

/// Runs the one pass, which is far cheaper than compiling with it.
bool rewritesAnything(const Compilation& compilation, const Pass& remedy, const Job& job);

} // namespace dg
