#pragma once

#include "engine/partition/partitioner.h"

// A partitioned program is a graph of CPU ops and delegate calls, each of which holds its partition as a body.
namespace dg {

/// Bodies take their inputs and give their outputs in the order that ExecuTorch's do.
Graph extractDelegates(const Partitioning& partitioning);

/// Replaces each body with `transform(body, partition)`.
GraphPtr transformBodies(const GraphPtr& program, const std::function<GraphPtr(const GraphPtr&, int)>& transform);

struct InlinedProgram {
    Graph graph;
    std::vector<int> partitionOf;
};
/// The program as one graph, to be looked at: types may differ across a partition's border.
InlinedProgram inlineDelegates(const Graph& program);

} // namespace dg
