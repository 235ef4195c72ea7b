#include "engine/partition/layouts.h"

#include "engine/ops/edge/edge.h"
#include "engine/support/disjoint_sets.h"

namespace dg {
namespace {

bool worksInAnyLayout(const Graph& graph, const Node& node) {
    if (node.inputs.empty() || node.type().rank() != 4) return false;
    if (node.op->has(Elementwise) || node.is(edge::kCat) || node.is(edge::kSlice) || node.is(edge::kPad) ||
        node.is(edge::kBorderPad) || node.is(edge::kFlip) || node.is(edge::kSoftmax))
        return true;
    const bool reduces = node.is(edge::kMean) || node.is(edge::kSum) || node.is(edge::kAmax) || node.is(edge::kAmin);
    return reduces && graph.type(node.input(0)).rank() == 4;
}

} // namespace

Layouts::Layouts(const Graph& graph) : m_channelsLast(graph.nodes.size()) {
    DisjointSets regions;
    std::vector<NodeId> images;
    std::vector<bool> flexible(graph.nodes.size());
    for (const Node& node : graph.nodes) {
        regions.add();
        if ((node.op->has(Spatial) || node.is(edge::kPrelu)) && node.type().rank() == 4) {
            flexible[node.id] = true;
            images.insert(images.end(), {node.id, node.input(0).node});
        } else if (worksInAnyLayout(graph, node)) {
            flexible[node.id] = true;
            for (const Value input : node.inputs)
                if (graph.type(input).rank() == 4 && !graph.producer(input).is(kConstant))
                    regions.join(node.id, input.node);
        }
    }
    std::vector<bool> holdsImages(graph.nodes.size());
    for (const NodeId image : images) holdsImages[regions.find(image)] = true;
    for (const Node& node : graph.nodes)
        m_channelsLast[node.id] = flexible[node.id] && holdsImages[regions.find(node.id)];
}

} // namespace dg
