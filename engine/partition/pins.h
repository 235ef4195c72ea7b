#pragma once

#include "engine/ir/graph.h"

namespace dg {

constexpr std::string_view kOpPinPrefix = "op:";

/// A pin is a node's name, the name of an imported node that it came from, or `op:NAME`.
/// NAME is a whole op name, short or full, of the node or of one of its origins.
bool pinMatches(std::string_view pin, const Graph& graph, const Node& node);

} // namespace dg
