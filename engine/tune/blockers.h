#pragma once

#include "engine/cost/profile.h"
#include "engine/cost/summary.h"
#include "engine/tune/causes.h"

// The CPU ops grouped by cause, and ranked by what fixing each would gain.
namespace dg {

/// The CPU ops that have one cause.
struct Blocker {
    /// The kind of op to blame, as the model spells it, and the first rule that it broke.
    std::string op, rule, message;
    /// In the partitioned graph. Ops that are in float only because of these are among them.
    std::vector<const Node*> nodes;
    /// From partitioning again with these on the NPU.
    Figures without;
    /// What the CPU takes for them, with their Q, DQ and layout changes: the most that fixing them can save.
    std::optional<double> cpuMs = std::nullopt;
};

/// The most worth fixing first: by partitions merged, then MACs moved, then bytes saved at the borders.
std::vector<Blocker> blockersOf(const Compilation& compilation, const Causes& causes);
/// Puts those that take the most time first, where times are known.
void rankByTime(std::vector<Blocker>& blockers, const pte::Plan& plan, const Profile& profile);
/// "up to 3.1 ms · 4 partitions → 1 · +2.1M MACs"
std::string payoffText(const PlacementFigures& now, const Blocker& blocker);

} // namespace dg
