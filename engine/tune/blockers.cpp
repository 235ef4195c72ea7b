#include "engine/tune/blockers.h"
#include "engine/tune/evaluator.h"

#include <algorithm>

namespace dg {
namespace {

std::string importedKind(const Graph& graph, const Node& node) {
    return std::string(node.origins.empty() ? node.shortOpName() : shortName(graph.origin(node.origins.front()).op));
}

/// Sorts refused nodes into blockers: by the kind of op and its first broken rule, or by the op that left them in
/// float.
class Grouping {
public:
    Grouping(const Partitioning& partitioning, const Causes& causes) : m_partitioning(partitioning), m_causes(causes) {}

    void add(const Node& node, const std::string& kind) {
        const Refusal& refusal = m_partitioning.refusals[node.id].front();
        const Cause cause = m_causes.of(node).value_or(Cause{});
        const bool isForBeingFloat = refusal.topic == Topic::BeingFloat;
        const bool followsRoot =
            m_byRoot.contains(cause.root) && (isForBeingFloat || cause.root->origins == node.origins);
        const size_t index = followsRoot
                                 ? m_byRoot[cause.root]
                                 : m_byKind.emplace(std::pair(kind, refusal.rule), blockers.size()).first->second;
        if (index == blockers.size()) {
            const char* whyFloat = cause.cured ? "a cure leaves it in float" : "the quantizer has no pattern for it";
            blockers.push_back(
                {kind, refusal.rule, cause.root && isForBeingFloat ? whyFloat : refusal.finding.message});
        }
        blockers[index].nodes.push_back(&node);
        if (cause.root) m_byRoot.emplace(cause.root, index);
    }

    std::vector<Blocker> blockers;

private:
    const Partitioning& m_partitioning;
    const Causes& m_causes;
    std::map<std::pair<std::string, std::string>, size_t> m_byKind;
    std::map<const Node*, size_t> m_byRoot;
};

/// The blocker that each node of the program is on the CPU for, or -1.
std::vector<int> blockerOfEachNode(const std::vector<Blocker>& blockers, const Graph& program) {
    std::map<OriginId, int> byOrigin;
    for (int index = 0; index < std::ssize(blockers); ++index)
        for (const Node* node : blockers[index].nodes)
            if (!node->origins.empty()) byOrigin.emplace(node->origins.front(), index);

    std::vector<int> owners(program.nodes.size(), -1);
    for (const Node& node : program.nodes) {
        if (node.op->has(Quantizes)) owners[node.id] = owners[node.input(0).node];
        const bool isOwnOp = isCompute(node) && !node.is(kDelegate) && !node.origins.empty();
        if (!isOwnOp || !byOrigin.contains(node.origins.front())) continue;
        owners[node.id] = byOrigin.at(node.origins.front());
        for (const Value operand : node.inputs)
            if (operand && program.producer(operand).op->has(Dequantizes)) owners[operand.node] = owners[node.id];
    }
    return owners;
}

} // namespace

void rankByTime(std::vector<Blocker>& blockers, const pte::Plan& plan, const Profile& profile) {
    if (!profile.hardware) return;
    const std::vector<int> owners = blockerOfEachNode(blockers, *plan.program);
    for (const LayerCost& layer : profile.layers) {
        const int owner = owners[plan.nodeOfStep[layer.call]];
        if (owner >= 0 && layer.basis != Basis::Unknown)
            blockers[owner].cpuMs = blockers[owner].cpuMs.value_or(0) + layer.ms;
    }
    // An op with no kernel has no time, and keeps the whole program from being written.
    const auto isUnknown = [&](const Blocker& blocker) { return !blocker.cpuMs && !plan.obstacles.empty(); };
    std::ranges::stable_sort(blockers, std::greater(), [&](const Blocker& blocker) {
        return std::pair(isUnknown(blocker), blocker.cpuMs.value_or(0));
    });
}

std::string payoffText(const PlacementFigures& now, const Blocker& blocker) {
    const std::string placement = payoffText(now, blocker.without.placement);
    return blocker.cpuMs ? fmt::format("up to {} · {}", milliseconds(*blocker.cpuMs), placement) : placement;
}

std::vector<Blocker> blockersOf(const Compilation& compilation, const Causes& causes) {
    if (!compilation.flow.hasNpu()) return {};
    const Partitioning& partitioning = compilation.partitioning();
    const Graph& graph = partitioning.graph();
    Grouping grouping(partitioning, causes);
    for (const Node& node : graph.nodes) {
        if (partitioning.accepted(node)) continue;
        const Cluster* cluster = partitioning.analyzed->clusters.of(node.id);
        const bool onlyRescales = node.op->has(Quantizes) && cluster && cluster->op == node.id;
        if (onlyRescales) grouping.add(node, "rescale");
        else if (isCompute(node)) grouping.add(node, importedKind(graph, cluster ? graph.node(cluster->op) : node));
    }

    std::vector<Blocker> blockers = std::move(grouping.blockers);
    for (Blocker& blocker : blockers) blocker.without = Evaluator::evaluateAccepting(compilation, blocker.nodes);
    std::ranges::stable_sort(blockers, {}, [](const Blocker& blocker) {
        const PlacementFigures& fixed = blocker.without.placement;
        return std::tuple(fixed.partitions, -fixed.delegatedMacs, fixed.boundaryBytes, fixed.cpuOps);
    });
    return blockers;
}

} // namespace dg
