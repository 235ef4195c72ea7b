#include "engine/simulate/carried_state.h"

#include "engine/ops/edge/edge.h"
#include "engine/support/parallel.h"

#include <algorithm>

namespace dg {

bool hasState(const Graph& graph) {
    return std::ranges::any_of(graph.nodes, [](const Node& node) { return node.is(edge::kState); });
}

void forEachCall(bool isStateful, int64_t count, const std::function<void(int64_t)>& call) {
    if (!isStateful) return parallelFor(count, call);
    for (int64_t i = 0; i < count; ++i) call(i);
}

void CarriedState::watch(const Node& node, Tensors& results) {
    if (node.is(edge::kStore)) m_stored[node.input(0).node] = results.front();
    if (node.is(edge::kState) && m_stored.contains(node.id)) results.front() = m_stored.at(node.id);
}

} // namespace dg
