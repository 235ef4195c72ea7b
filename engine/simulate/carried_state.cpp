#include "engine/simulate/carried_state.h"

#include "engine/ops/edge/edge.h"
#include "engine/support/parallel.h"

#include <algorithm>

namespace dg {

bool hasState(const Graph& graph) {
    return std::ranges::any_of(graph.nodes, [&](const Node& node) { return edge::storesState(graph, node); });
}

void forEachCall(bool inTurn, int64_t count, const std::function<void(int64_t)>& call) {
    if (!inTurn) return parallelFor(count, call);
    for (int64_t i = 0; i < count; ++i) call(i);
}

CarriedState::CarriedState(const Graph& graph) {
    for (const Node& node : graph.nodes)
        if (edge::storesState(graph, node)) m_stored[node.input(0).node];
}

void CarriedState::watch(const Node& node, Tensors& results, int partition) {
    if (partition >= 0 || m_stored.empty()) return;
    if (const auto stored = m_stored.find(node.is(edge::kStore) ? node.input(0).node : node.id);
        stored != m_stored.end()) {
        if (node.is(edge::kStore)) stored->second = results.front();
        else if (stored->second) results.front() = stored->second;
    }
}

Tensors CarriedState::run(const Executable& executable, const Tensors& inputs, const Job& job) {
    const Watcher carry = m_stored.empty() ? Watcher() : std::bind_front(&CarriedState::watch, this);
    return Interpreter(executable, inputs, carry, job, Watching::Layers).finish();
}

} // namespace dg
