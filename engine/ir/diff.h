#pragma once

#include "engine/ir/graph.h"

// What a step changed, node by node.
namespace dg {

/// What became of one node between two graphs. Nodes go by name, and constants count only as operands.
struct Change {
    enum class Kind { None, Added, Changed, Removed };
    Kind kind = Kind::None;
    std::string name;
    /// The node as a line of text; empty where it is absent.
    std::string before, after;
    /// In the later graph. For a removed node, a neighbour that is left.
    NodeId place = -1;
};

/// In the later graph's order.
std::vector<Change> changesBetween(const Graph& before, const Graph& after);
/// Lines that start with "-" and "+".
std::string diffText(const std::vector<Change>& changes);
/// "2 added, 52 removed"; empty if there are none.
std::string changeCounts(const std::vector<Change>& changes);

} // namespace dg
