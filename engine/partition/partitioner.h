#pragma once

#include "engine/ir/warning.h"
#include "engine/partition/pins.h"
#include "engine/partition/rules.h"

// Gives each op a verdict, and groups the accepted ones into partitions.
namespace dg {

struct Partitioning {
    static constexpr int kCpu = -1;

    AnalyzedGraphPtr analyzed;
    /// For each node, every rule that it broke. The members of a cluster share their op's.
    std::vector<Refusals> refusals;
    /// For each node, its partition or kCpu. Empty until the ops are grouped. Constants belong to none.
    std::vector<int> partitionOf;
    /// The nodes of each partition, in graph order. Partitions run in this order, and none depends on a later one.
    std::vector<std::vector<NodeId>> partitions;
    /// For each node, the number of partitions that run before it.
    std::vector<int> partitionsBefore;
    /// The hardware's rules that each forced op breaks.
    std::map<NodeId, Refusals> forced;
    /// What the user should know about the pins: that one does nothing, or that an op is forced.
    Warnings warnings;
    /// For asking what would be: nodes taken as accepted, whose partition is not checked. Usually empty.
    std::vector<bool> assumed;

    const Graph& graph() const { return *analyzed->graph; }
    bool accepted(const Node& node) const;
};

/// Checks each op against the pins, the target's IR and its hardware.
Partitioning checkOps(AnalyzedGraphPtr analyzed, const RuleBook& rules, const Pins& pins = {});

/// Groups the accepted ops into as few partitions as can be, then refuses those that their partition does not suit.
Partitioning partition(Partitioning verdicts, const RuleBook& rules, const Pins& pins = {});

} // namespace dg
