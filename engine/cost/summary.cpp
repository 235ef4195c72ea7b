#include "engine/cost/summary.h"

#include "engine/ops/edge/edge.h"
#include "engine/support/text.h"

#include <cmath>
#include <set>

namespace dg {

int64_t macsOf(const Graph& graph, const Node& node) {
    if (node.is(edge::kBmm)) return node.type().count() * graph.type(node.input(0)).size(-1);
    if (!node.op->has(Weighted)) return 0;
    const auto at = edge::weightedOperands(node);
    const Type& weight = graph.type(node.input(at.weight));
    // A transposed convolution applies its kernel once for each input, not each output.
    const bool transposed = node.is(edge::kConvolution) && node.attrs.flag("transposed");
    const int64_t uses = transposed ? graph.type(node.input(at.input)).count() : node.type().count();
    return uses * (weight.count() / std::max<int64_t>(weight.size(transposed ? 0 : at.channelAxis), 1));
}

std::string Figures::macShare() const {
    if (totalMacs == 0) return "none to do";
    return fmt::format("{:g}%",
                       std::floor(1000 * static_cast<double>(delegatedMacs) / static_cast<double>(totalMacs)) / 10);
}

Figures figuresOf(const Partitioning& partitioning) {
    const Graph& graph = partitioning.graph();
    Figures figures{.partitions = std::ssize(partitioning.partitions)};
    for (const Node& node : graph.nodes) {
        const int own = partitioning.partitionOf[node.id];
        figures.totalMacs += macsOf(graph, node);
        if (own != Partitioning::kCpu) figures.delegatedMacs += macsOf(graph, node);
        else if (isCompute(node)) ++figures.cpuOps;
        for (const Value result : node.results()) {
            std::set<int> sides{own};
            for (const NodeId user : partitioning.analyzed->uses.of(result))
                sides.insert(user == Uses::kReturned ? Partitioning::kCpu : partitioning.partitionOf[user]);
            if (sides.size() == 1 || node.is(kConstant) || !isKnown(graph.type(result).shape)) continue;
            sides.erase(Partitioning::kCpu);
            // An op that is only assumed to be delegated would give codes.
            const bool wouldBeCodes = !partitioning.assumed.empty() && partitioning.assumed[node.id] &&
                                      !partitioning.analyzed->clusters.all().empty();
            figures.boundaryBytes +=
                std::ssize(sides) * (wouldBeCodes ? graph.type(result).count() : graph.type(result).byteCount());
        }
    }
    return figures;
}

std::string payoffText(const Figures& before, const Figures& after) {
    std::vector<std::string> parts;
    if (before.partitions != after.partitions)
        parts.push_back(fmt::format("{} → {}", counted(before.partitions, "partition"), after.partitions));
    if (const int64_t moved = after.delegatedMacs - before.delegatedMacs; moved > 0)
        parts.push_back(fmt::format("+{} MACs", roughCount(moved)));
    if (const int64_t saved = before.boundaryBytes - after.boundaryBytes; saved != 0)
        parts.push_back(fmt::format("{} {} to copy", byteSize(std::abs(saved)), saved > 0 ? "less" : "more"));
    if (parts.empty() && before.cpuOps != after.cpuOps)
        parts.push_back(fmt::format("{} → {}", counted(before.cpuOps, "CPU op"), after.cpuOps));
    return parts.empty() ? "no change" : join(parts, " · ");
}

std::string changeText(const Figures& before, const Figures& after) {
    std::vector<std::string> parts;
    if (before.partitions != after.partitions)
        parts.push_back(fmt::format("{}, was {}", counted(after.partitions, "partition"), before.partitions));
    if (before.cpuOps != after.cpuOps)
        parts.push_back(fmt::format("{}, was {}", counted(after.cpuOps, "CPU op"), before.cpuOps));
    return join(parts, " · ");
}

std::string Summary::headline() const {
    std::string text = fmt::format("{} · {} of {}", counted(partitions.size(), "partition"), delegatedOps,
                                   counted(delegatedOps + cpuOps.size(), "op"));
    if (totalMacs > 0)
        text +=
            fmt::format(" · {} of MACs", Figures{.delegatedMacs = delegatedMacs, .totalMacs = totalMacs}.macShare());
    return text + " on the NPU";
}

Summary summarize(const Compilation& compilation) {
    const Partitioning& partitioning = compilation.partitioning();
    const Graph& graph = partitioning.graph();
    Summary summary{.partitions = std::vector<PartitionSummary>(partitioning.partitions.size())};
    for (const Node& node : graph.nodes) {
        if (!isCompute(node)) continue;
        const int64_t macs = macsOf(graph, node);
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
