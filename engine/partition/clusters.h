#pragma once

#include "engine/ir/graph.h"

// QDQ clusters: the units that an NPU takes or refuses.
namespace dg {

/// An op with the DQ before each float operand and the Q after each float result: together, one integer op.
struct Cluster {
    /// For a bare DQ and Q, which change a scale, this is the Q.
    NodeId op = -1;
    /// A ReLU or clamp between a weighted op and its Q.
    NodeId activation = -1;
    /// The Q after the first result.
    NodeId quantize = -1;
    /// In graph order.
    std::vector<NodeId> members;
};

class Clusters {
public:
    Clusters(const Graph& graph, const Uses& uses);

    const std::vector<Cluster>& all() const { return m_clusters; }
    /// Its members then belong to none, though `all` still lists it.
    void dissolve(const Cluster& cluster) {
        for (const NodeId member : cluster.members) m_indexOf[member] = -1;
    }
    /// Null for a node outside any cluster.
    const Cluster* of(NodeId node) const { return m_indexOf[node] < 0 ? nullptr : &m_clusters[m_indexOf[node]]; }

private:
    std::vector<Cluster> m_clusters;
    std::vector<int> m_indexOf;
};

} // namespace dg
