#pragma once

#include "engine/ir/graph.h"
#include "engine/support/flat_tables.h"

// An index of a graph's nodes.
namespace dg {

/// For many lookups, where `Graph::find` would search each time.
inline FlatMap<std::string_view, const Node*> nodesByName(const Graph& graph) {
    FlatMap<std::string_view, const Node*> index;
    index.reserve(graph.nodes.size());
    for (const Node& node : graph.nodes) index.emplace(node.name, &node);
    return index;
}

} // namespace dg
