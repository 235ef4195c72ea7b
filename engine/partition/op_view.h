#pragma once

#include "engine/ir/op.h"
#include "engine/partition/clusters.h"
#include "engine/partition/layouts.h"

// What rules and emitters see of a graph and its ops.
namespace dg {

/// A graph with what rules and emitters need to know about it.
struct AnalyzedGraph {
    explicit AnalyzedGraph(GraphPtr source)
        : graph(std::move(source)), uses(*graph), clusters(*graph, uses), layouts(*graph) {}

    GraphPtr graph;
    Uses uses;
    Clusters clusters;
    Layouts layouts;
};
using AnalyzedGraphPtr = std::shared_ptr<const AnalyzedGraph>;

/// One op as a rule or an emitter sees it: looking through the Q and DQ of its cluster.
struct OpView {
    const AnalyzedGraph& analyzed;
    const Node& node;
    /// For rules about partitions: the ops of the proposed one, without Q and DQ.
    std::span<const NodeId> partition = {};

    const Graph& graph() const { return *analyzed.graph; }
    const Attrs& attrs() const { return node.attrs; }
    const Cluster* cluster() const { return analyzed.clusters.of(node.id); }
    const Node* fusedActivation() const;
    bool channelsLast() const { return analyzed.layouts.channelsLast(node.id); }
    bool alone() const { return partition.size() == 1; }

    bool has(size_t operand) const { return static_cast<bool>(node.input(operand)); }
    /// The operand as the NPU gets it: the codes, in a cluster.
    Value source(size_t operand) const;
    const Type& type(size_t operand) const { return graph().type(source(operand)); }
    const Shape& shape(size_t operand) const { return type(operand).shape; }
    /// Null unless the operand is constant.
    const Tensor* constant(size_t operand) const;
    /// Null unless the operand is quantized.
    QuantPtr quant(size_t operand) const;

    /// The node whose value the NPU gives back: the Q, in a cluster.
    const Node& result() const;
    QuantPtr resultQuant() const;
};

} // namespace dg
