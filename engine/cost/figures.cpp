#include "engine/cost/figures.h"

#include "engine/support/error.h"
#include "engine/support/text.h"

#include <cmath>
#include <set>

namespace dg {

std::string PlacementFigures::macShare() const {
    if (totalMacs == 0) return "none to do";
    return fmt::format("{:g}%",
                       std::floor(1000 * static_cast<double>(delegatedMacs) / static_cast<double>(totalMacs)) / 10);
}

PlacementFigures placementOf(const Partitioning& partitioning) {
    const Graph& graph = partitioning.graph();
    PlacementFigures figures{.partitions = std::ssize(partitioning.partitions)};
    for (const Node& node : graph.nodes) {
        const int own = partitioning.partitionOf[node.id];
        figures.totalMacs += workOf(graph, node).macs;
        if (own != Partitioning::kCpu) figures.delegatedMacs += workOf(graph, node).macs;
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

std::string payoffText(const PlacementFigures& before, const PlacementFigures& after) {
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

std::string costChangeText(const Figures& before, const Figures& after) {
    if (!before.cost || !after.cost) return {};
    constexpr double kLeastShare = 0.001;
    const auto differs = [](double from, double to) { return std::fabs(to - from) > kLeastShare * from; };
    const auto signOf = [](double from, double to) { return to < from ? "−" : "+"; };
    std::vector<std::string> parts;
    if (const auto from = before.cost->ms, to = after.cost->ms; from && to && differs(*from, *to))
        parts.push_back(signOf(*from, *to) + milliseconds(std::fabs(*to - *from)));
    for (const auto& [bytes, name] :
         {std::pair(&CostFigures::sramBytes, "SRAM"), {&CostFigures::flashBytes, "flash"}}) {
        const auto from = static_cast<double>(*before.cost.*bytes), to = static_cast<double>(*after.cost.*bytes);
        if (differs(from, to))
            parts.push_back(
                fmt::format("{}{} of {}", signOf(from, to), byteSize(std::llround(std::fabs(to - from))), name));
    }
    return join(parts, " · ");
}

std::string milliseconds(double ms) {
    if (ms > 0 && ms < 0.0005) return "<0.001 ms";
    if (ms >= 9995) return fmt::format("{:.1f} s", ms / 1000);
    const int decimals = ms >= 99.95 ? 0 : (ms >= 9.995 ? 1 : (ms >= 0.9995 ? 2 : 3));
    return fmt::format("{:.{}f} ms", ms, decimals);
}

std::string changeText(const PlacementFigures& before, const PlacementFigures& after) {
    std::vector<std::string> parts;
    if (before.partitions != after.partitions)
        parts.push_back(fmt::format("{}, was {}", counted(after.partitions, "partition"), before.partitions));
    if (before.cpuOps != after.cpuOps)
        parts.push_back(fmt::format("{}, was {}", counted(after.cpuOps, "CPU op"), before.cpuOps));
    return join(parts, " · ");
}

} // namespace dg
