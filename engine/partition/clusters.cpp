#include "engine/partition/clusters.h"

#include "engine/ir/op.h"

#include <algorithm>

namespace dg {
namespace {

std::optional<Cluster> clusterAround(const Graph& graph, const Uses& uses, const Node& node) {
    Cluster cluster{.op = node.id, .quantize = node.op->has(Quantizes) ? node.id : -1, .members = {node.id}};
    for (const Value input : node.inputs) {
        if (!input || !isFloat(graph.type(input).dtype)) continue;
        const bool ownsIt = std::ranges::count(uses.of(input), node.id) == std::ssize(uses.of(input));
        if (!graph.producer(input).op->has(Dequantizes) || !ownsIt) return std::nullopt;
        cluster.members.push_back(input.node);
    }
    for (const Value result : node.results()) {
        if (!isFloat(graph.type(result).dtype) || uses.of(result).empty()) continue;
        const Node* next = uses.onlyUser(result);
        if (next && next->op->has(Clamps) && node.op->has(Weighted)) {
            cluster.members.push_back(cluster.activation = next->id);
            next = uses.onlyUser(next->output());
        }
        if (!next || !next->op->has(Quantizes)) return std::nullopt;
        cluster.members.push_back(next->id);
        if (result.index == 0) cluster.quantize = next->id;
    }
    if (cluster.members.size() == 1) return std::nullopt;
    std::ranges::sort(cluster.members);
    cluster.members.erase(std::unique(cluster.members.begin(), cluster.members.end()), cluster.members.end());
    return cluster;
}

} // namespace

Clusters::Clusters(const Graph& graph, const Uses& uses) : m_indexOf(graph.nodes.size(), -1) {
    for (const Node& node : graph.nodes) {
        const bool candidate = (isCompute(node) && !node.is(kDelegate)) || node.op->has(Quantizes);
        if (!candidate || of(node.id)) continue;
        if (auto cluster = clusterAround(graph, uses, node)) {
            for (const NodeId member : cluster->members) m_indexOf[member] = static_cast<int>(m_clusters.size());
            m_clusters.push_back(std::move(*cluster));
        }
    }
}

} // namespace dg
