#pragma once

#include "engine/pipeline/compilation.h"

namespace dg {

/// Multiply-accumulates, for convolutions and matrix products; zero for other ops.
int64_t macsOf(const Graph& graph, const Node& node);

/// What tuning tries to improve.
struct Figures {
    int64_t partitions = 0, cpuOps = 0, delegatedMacs = 0, totalMacs = 0;
    /// Of the tensors that partitions take and give, in one run.
    int64_t boundaryBytes = 0;

    /// "99.1%", rounded down so that 100% means all.
    std::string macShare() const;
    bool operator==(const Figures&) const = default;
};
Figures figuresOf(const Partitioning& partitioning);
/// "4 partitions → 1 · +2.1M MACs · 12 kB less to copy"
std::string payoffText(const Figures& before, const Figures& after);
/// "3 partitions, was 1 · 2 CPU ops, was 0"; empty if neither changed.
std::string changeText(const Figures& before, const Figures& after);

struct PartitionSummary {
    /// Without Q and DQ.
    std::vector<const Node*> ops;
    int64_t macs = 0;
    Types inputs, outputs;
    const Artifact* artifact = nullptr;
};

/// Where the ops of a compilation went. It points into the compilation.
struct Summary {
    std::vector<PartitionSummary> partitions;
    /// Without Q and DQ.
    std::vector<const Node*> cpuOps;
    size_t delegatedOps = 0;
    int64_t delegatedMacs = 0, totalMacs = 0;

    /// "2 partitions · 52 of 53 ops · 99.1% of MACs on the NPU"
    std::string headline() const;
};

Summary summarize(const Compilation& compilation);

/// "decoder.up (Upsample), model.py:41", or as much of that as is known.
std::string whereFrom(const Graph& graph, const Node& node);

} // namespace dg
