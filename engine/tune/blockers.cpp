#include "engine/tune/blockers.h"

#include <algorithm>

namespace dg {
namespace {

std::string importedKind(const Graph& graph, const Node& node) {
    return std::string(node.origins.empty() ? node.shortOpName() : shortName(graph.origin(node.origins.front()).op));
}

Figures figuresWithout(const Compilation& compilation, const std::vector<const Node*>& nodes) {
    Partitioning trial = *compilation.step("check-ops")->state.partitioning;
    const AnalyzedGraph& analyzed = *trial.analyzed;
    trial.assumed.resize(trial.refusals.size());
    const auto assume = [&](NodeId id) {
        trial.refusals[id].clear();
        trial.assumed[id] = true;
    };
    for (const Node* node : nodes)
        std::ranges::for_each(
            analyzed.clusters.of(node->id) ? analyzed.clusters.of(node->id)->members : std::vector{node->id}, assume);
    // The Q and DQ around an op in float would join it.
    const auto joins = [&](NodeId id) { return id != Uses::kReturned && trial.assumed[id]; };
    for (const Node& node : trial.graph().nodes) {
        if (!isQdq(node) || analyzed.clusters.of(node.id)) continue;
        if (node.op->has(Quantizes) ? joins(node.input(0).node)
                                    : std::ranges::all_of(analyzed.uses.of(node.output()), joins))
            assume(node.id);
    }
    return figuresOf(partition(std::move(trial), compilation.flow.rules));
}

} // namespace

std::vector<Blocker> blockersOf(const Compilation& compilation, const Causes& causes) {
    const Partitioning& partitioning = compilation.partitioning();
    const Graph& graph = partitioning.graph();
    std::vector<Blocker> blockers;
    if (compilation.flow.rules.ops.empty()) return blockers;
    std::map<std::pair<std::string, std::string>, size_t> byKind;
    std::map<const Node*, size_t> byRoot;
    for (const Node& node : graph.nodes) {
        const Cluster* cluster = partitioning.analyzed->clusters.of(node.id);
        const bool rescales = node.op->has(Quantizes) && cluster && cluster->op == node.id;
        if ((!isCompute(node) && !rescales) || partitioning.accepted(node)) continue;
        const Refusal& refusal = partitioning.refusals[node.id].front();
        const Cause cause = causes.of(node).value_or(Cause{});
        const Node* root = cause.root;
        const char* whyFloat = cause.cured ? "a cure leaves it in float" : "the quantizer has no pattern for it";
        const bool forBeingFloat = refusal.rule == "quantized" || refusal.rule == "profile";
        const bool follows = byRoot.contains(root) && (forBeingFloat || root->origins == node.origins);
        const std::string kind = rescales ? "rescale" : importedKind(graph, cluster ? graph.node(cluster->op) : node);
        const size_t index =
            follows ? byRoot[root] : byKind.emplace(std::pair(kind, refusal.rule), blockers.size()).first->second;
        if (index == blockers.size())
            blockers.push_back({kind, refusal.rule, root && forBeingFloat ? whyFloat : refusal.finding.message});
        blockers[index].nodes.push_back(&node);
        if (root) byRoot.emplace(root, index);
    }
    for (Blocker& blocker : blockers) blocker.without = figuresWithout(compilation, blocker.nodes);
    std::ranges::stable_sort(blockers, {}, [](const Blocker& blocker) {
        return std::tuple(blocker.without.partitions, -blocker.without.delegatedMacs, blocker.without.boundaryBytes,
                          blocker.without.cpuOps);
    });
    return blockers;
}

} // namespace dg
