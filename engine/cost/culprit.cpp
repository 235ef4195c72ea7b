#include "engine/cost/culprit.h"

#include "engine/ir/builder.h"

#include <algorithm>
#include <map>
#include <set>

namespace dg {
namespace {

/// The last of each run of nodes that come from one op. A cut inside a run could end on a type that no file returns.
std::vector<NodeId> endsOfOps(const Graph& graph) {
    std::vector<NodeId> ends;
    for (const Node& node : graph.nodes) {
        if (!isCompute(node)) continue;
        if (!ends.empty() && graph.node(ends.back()).origins == node.origins) ends.pop_back();
        ends.push_back(node.id);
    }
    return ends;
}

/// The ops up to `last`, with the inputs that they read. It returns whatever none of them reads.
Graph startOf(const Graph& graph, NodeId last) {
    Builder builder(graph.origins);
    std::map<Value, Value> copies;
    std::set<Value> unread;
    const auto copyOf = [&](Value value) {
        const Node& source = graph.producer(value);
        if (!copies.contains(value))
            copies[value] =
                source.is(kInput) ? builder.input(source.name, source.type()) : builder.copy(source, {}).output();
        unread.erase(copies.at(value));
        return copies.at(value);
    };
    for (const Node& node : graph.nodes) {
        if (node.id > last || !isCompute(node)) continue;
        Values operands;
        std::ranges::transform(node.inputs, std::back_inserter(operands), copyOf);
        unread.insert(copies[node.output()] = builder.copy(node, operands).output());
    }
    return builder.finish({unread.begin(), unread.end()});
}

} // namespace

const Origin* firstRefusedOp(const Graph& lowered, const std::function<bool(const Graph&)>& takes) {
    const std::vector<NodeId> ends = endsOfOps(lowered);
    if (ends.empty()) return nullptr;
    const NodeId end =
        *std::partition_point(ends.begin(), ends.end() - 1, [&](NodeId last) { return takes(startOf(lowered, last)); });
    const std::vector<OriginId>& origins = lowered.node(end).origins;
    return origins.empty() ? nullptr : &lowered.origin(origins.front());
}

} // namespace dg
