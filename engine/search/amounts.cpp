#include "engine/search/amounts.h"

#include <cmath>

namespace dg {
namespace {

/// Each op's products and the bytes that it writes, with a CPU a hundred times slower than an NPU.
double workIn(const Partitioning& partitioning) {
    constexpr double kCpuFactor = 100;
    const Graph& graph = partitioning.graph();
    double work = 1;
    for (const Node& node : graph.nodes) {
        if (node.is(kConstant) || node.is(kInput) || node.outputs.empty() || !isKnown(node.type().shape)) continue;
        const bool isOnCpu = partitioning.partitionOf[node.id] == Partitioning::kCpu;
        work += (isOnCpu ? kCpuFactor : 1) * static_cast<double>(workOf(graph, node).macs + node.type().byteCount());
    }
    return work;
}

} // namespace

Amounts Amounts::of(const Compilation& compilation, const Profile& profile, double sqnrDb) {
    constexpr double kShortestMs = 1e-9;
    const double time = profile.hardware ? std::max(profile.knownMs, kShortestMs) : workIn(compilation.partitioning());
    return {.noise = std::pow(10, -sqnrDb / 10),
            .time = time,
            .longestTime = std::isinf(profile.mostMs) ? profile.knownMs : profile.mostMs,
            .arenaBytes = static_cast<double>(profile.memory.arenaBytes),
            .npuBytes = static_cast<double>(profile.sramBytes - profile.memory.arenaBytes),
            .flashBytes = static_cast<double>(profile.flashBytes)};
}

double Amounts::sqnrDb() const { return -10 * std::log10(noise); }

Amounts Amounts::shifted(const Amounts& from, const Amounts& to) const {
    // A change that was seen on a far larger figure cannot take away more than its share.
    const auto shift = [&](double Amounts::* figure) {
        const double share = from.*figure > 0 ? to.*figure / from.*figure : 1;
        return std::max(this->*figure + to.*figure - from.*figure, this->*figure * std::min(share, 1.0) / 2);
    };
    return {shift(&Amounts::noise),      shift(&Amounts::time),     shift(&Amounts::longestTime),
            shift(&Amounts::arenaBytes), shift(&Amounts::npuBytes), shift(&Amounts::flashBytes)};
}

} // namespace dg
