#include "engine/cost/summary.h"

#include "engine/support/text.h"

namespace dg {

std::string Summary::headline() const {
    if (!hasNpu && integerCpuOps)
        return fmt::format("{} of {} in int8 on the CPU", *integerCpuOps, counted(cpuOps.size(), "op"));
    std::string text = fmt::format("{} · {} of {}", counted(partitions.size(), "partition"), delegatedOps,
                                   counted(delegatedOps + cpuOps.size(), "op"));
    if (totalMacs > 0)
        text += fmt::format(" · {} of MACs",
                            PlacementFigures{.delegatedMacs = delegatedMacs, .totalMacs = totalMacs}.macShare());
    text += " on the NPU";
    return integerCpuOps && !cpuOps.empty() ? fmt::format("{} · {} in int8 on the CPU", text, *integerCpuOps) : text;
}

Summary summarize(const Compilation& compilation) {
    const Partitioning& partitioning = compilation.partitioning();
    const Graph& graph = partitioning.graph();
    Summary summary{.partitions = std::vector<PartitionSummary>(partitioning.partitions.size())};
    for (const Node& node : graph.nodes) {
        if (!isCompute(node)) continue;
        const int64_t macs = workOf(graph, node).macs;
        summary.totalMacs += macs;
        if (const int id = partitioning.partitionOf[node.id]; id == Partitioning::kCpu) {
            summary.cpuOps.push_back(&node);
        } else {
            summary.partitions[id].ops.push_back(&node);
            summary.partitions[id].macs += macs;
            summary.delegatedMacs += macs;
            ++summary.delegatedOps;
        }
    }
    summary.hasNpu = compilation.flow.hasNpu();
    if (const auto& whyNot = compilation.flow.whyNoCpuKernel)
        summary.integerCpuOps = std::ranges::count_if(
            summary.cpuOps, [&](const Node* op) { return !whyNot({*partitioning.analyzed, *op}); });
    for (const Node& node : compilation.result().graph->nodes) {
        if (!node.is(kDelegate)) continue;
        const int64_t id = node.attrs.integer("partition");
        const Graph& body = *node.attrs.graph("body");
        PartitionSummary& partition = summary.partitions[id];
        for (const NodeId input : body.inputs) partition.inputs.push_back(body.node(input).type());
        for (const Value output : body.outputs) partition.outputs.push_back(body.type(output));
        partition.artifact = &compilation.result().artifacts->at(id);
    }
    return summary;
}

std::string whereFrom(const Graph& graph, const Node& node) {
    if (node.origins.empty()) return {};
    const Origin& origin = graph.origin(node.origins.front());
    std::vector<std::string> parts;
    if (!origin.module.empty())
        parts.push_back(origin.moduleType.empty() ? origin.module
                                                  : fmt::format("{} ({})", origin.module, origin.moduleType));
    if (!origin.source.empty()) parts.push_back(origin.source);
    return join(parts, ", ");
}

} // namespace dg
