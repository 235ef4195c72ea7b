// The least time that a partition could take, from NXP's published figures alone.
#include "engine/ops/tflite/tflite.h"
#include "engine/targets/neutron/neutron.h"

namespace dg::neutron {
namespace {

/// The eIQ Neutron N3-64. No figure is published for its memory, so it is taken to keep up with one byte for each of
/// four multipliers.
constexpr int64_t kMacsPerCycle = 64, kBytesPerCycle = 16;

int64_t macsOf(const Graph& graph, const Node& node) {
    const int64_t results = node.type().count();
    if (node.is(tfl::kBatchMatmul)) return results * graph.type(node.input(0)).size(-1);
    for (const OpDef* op : {&tfl::kConv, &tfl::kDepthwiseConv, &tfl::kTransposeConv, &tfl::kFullyConnected}) {
        if (!node.is(*op)) continue;
        const auto weights =
            std::ranges::find_if(node.inputs, [&](Value value) { return graph.producer(value).is(kConstant); });
        return results *
               (graph.type(weights == node.inputs.end() ? node.input(1) : *weights).count() / node.type().size(-1));
    }
    return 0;
}

PartitionEstimate estimate(const Graph& graph) {
    PartitionEstimate estimate;
    const auto isStored = [](const Node& node) { return !node.is(tfl::kReshape); };
    for (const Node& node : graph.nodes) {
        if (node.is(kConstant)) estimate.payloadBytes += node.type().byteCount();
        if (!isCompute(node) || !isStored(node)) continue;
        int64_t bytes = node.type().byteCount();
        for (const Value input : node.inputs) bytes += input ? graph.type(input).byteCount() : 0;
        const int64_t macs = macsOf(graph, node);
        const int64_t cycles = std::max(divideUp(macs, kMacsPerCycle), divideUp(bytes, kBytesPerCycle));
        estimate.cost.operators.push_back({.node = node.name, .cycles = static_cast<double>(cycles), .macs = macs});
    }
    addLiveMemory(graph, isStored, estimate);
    return estimate;
}

} // namespace

NpuModel roofline() { return {Basis::Rough, kMacsPerCycle, estimate}; }

} // namespace dg::neutron
