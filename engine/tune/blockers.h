#pragma once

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
};

/// The most worth fixing first: by partitions merged, then MACs moved, then bytes saved at the borders.
std::vector<Blocker> blockersOf(const Compilation& compilation, const Causes& causes);

} // namespace dg
