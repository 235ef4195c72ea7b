#pragma once

#include "engine/tune/blockers.h"

#include <set>

namespace dg {

/// A remedy that applies to the model, with what compiling and simulating it showed.
struct RemedyOffer {
    std::string name, summary;
    /// Whether the recipe has it. Either way, the figures compare the recipe with it and without it.
    bool chosen = false;
    Figures without, with;
    /// The imported ops that it takes off the CPU.
    std::set<OriginId> cures;
    struct Check {
        /// Against the float model, at the worst output: the rewritten graph in float, and both finished programs.
        double floatDb, withoutDb, withDb;
    };
    /// Absent if the model cannot be run.
    std::optional<Check> check;

    bool helps(const std::vector<const Node*>& ops) const;
};

/// Compiles once for each remedy that finds something to rewrite. The most useful come first.
std::vector<RemedyOffer> remedyOffers(const CompilationPtr& compilation, const Job& job = {});
/// The recipe with one remedy on or off. `all` is spelled out.
Recipe withRemedy(const Compilation& compilation, const std::string& name, bool chosen);

} // namespace dg
