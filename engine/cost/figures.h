#pragma once

#include "engine/partition/partitioner.h"
#include "engine/targets/npu_cost.h"

// What tuning tries to improve. Every offer, payoff and comparison speaks in these units.
namespace dg {

/// Where the ops run.
struct PlacementFigures {
    int64_t partitions = 0, cpuOps = 0, delegatedMacs = 0, totalMacs = 0;
    /// Of the tensors that partitions take and give, in one run.
    int64_t boundaryBytes = 0;

    /// "99.1%", rounded down so that 100% means all.
    std::string macShare() const;
    bool operator==(const PlacementFigures&) const = default;
};

/// Against the float model, at the worst output.
struct AccuracyFigures {
    size_t samples = 0;
    double sqnrDb = 0;
    /// Of the prepared graph, still in float.
    std::optional<double> floatSqnrDb = std::nullopt;
};

/// Of one inference; see `Profile`.
struct CostFigures {
    std::optional<double> ms;
    double npuCycles = 0, cpuCycles = 0;
    Basis basis = Basis::Unknown;
    int64_t sramBytes = 0, flashBytes = 0;
};

/// What was not asked for, or cannot be measured, is absent.
struct Figures {
    PlacementFigures placement;
    /// Of the partitions' files.
    std::optional<int64_t> fileBytes = std::nullopt;
    std::optional<AccuracyFigures> accuracy = std::nullopt;
    std::optional<CostFigures> cost = std::nullopt;
};

PlacementFigures placementOf(const Partitioning& partitioning);
/// "4 partitions → 1 · +2.1M MACs · 12 kB less to copy"
std::string payoffText(const PlacementFigures& before, const PlacementFigures& after);
/// "−1.2 ms · +34 kB of SRAM", without what hardly changes. Empty if nothing does, or if a cost is absent.
std::string costChangeText(const Figures& before, const Figures& after);
/// "21.3 ms"
std::string milliseconds(double ms);
/// "3 partitions, was 1 · 2 CPU ops, was 0"; empty if neither changed.
std::string changeText(const PlacementFigures& before, const PlacementFigures& after);

} // namespace dg
