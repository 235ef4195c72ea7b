#include "engine/targets/npu_cost.h"

#include "engine/ir/nodes_by_name.h"
#include "engine/ir/op.h"

#include <numeric>

namespace dg {
namespace {

/// The last node that needs each result. One that is not stored keeps its operands waiting for its own readers.
std::vector<NodeId> lastReaders(const Graph& graph, const std::function<bool(const Node&)>& isStored) {
    std::vector<NodeId> last(graph.nodes.size());
    std::iota(last.begin(), last.end(), 0);
    for (const Value output : graph.outputs) last[output.node] = graph.nodes.back().id;
    for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node)
        for (const Value input : node->inputs)
            if (input) last[input.node] = std::max(last[input.node], isStored(*node) ? node->id : last[node->id]);
    return last;
}

} // namespace

void addLiveMemory(const Graph& lowered, const std::function<bool(const Node&)>& isStored,
                   PartitionEstimate& estimate) {
    const std::vector<NodeId> last = lastReaders(lowered, isStored);
    const auto bytesOf = [&](const Node& node) {
        return node.is(kInput) || (isCompute(node) && isStored(node)) ? node.type().byteCount() : 0;
    };
    const auto firstOf = [](const Node& node) { return node.is(kInput) ? 0 : node.id; };
    Ints live(lowered.nodes.size() + 1);
    for (const Node& node : lowered.nodes) {
        live[firstOf(node)] += bytesOf(node);
        live[last[node.id] + 1] -= bytesOf(node);
    }
    std::partial_sum(live.begin(), live.end(), live.begin());

    // An operator that is fused with the next ones runs until their result is stored.
    std::vector<NodeId> storedAt(lowered.nodes.size());
    for (NodeId id = lowered.nodes.back().id, next = id; id >= 0; --id)
        storedAt[id] = next = bytesOf(lowered.node(id)) > 0 ? id : next;
    const auto byName = nodesByName(lowered);
    NodeId peak = 0;
    for (OperatorCost& each : estimate.cost.operators) {
        const NodeId at = storedAt[byName.at(each.node)->id];
        each.sramBytes = live[at];
        if (live[at] > live[peak]) peak = at;
    }
    estimate.memory.scratchBytes = live[peak];
    for (const Node& node : lowered.nodes)
        if (bytesOf(node) > 0 && firstOf(node) <= peak && peak <= last[node.id])
            estimate.cost.peakTensors.push_back({node.name, bytesOf(node)});
}

} // namespace dg
