#pragma once

#include "engine/cost/figures.h"
#include "engine/pipeline/compilation.h"

// Which ops are in which partition, and which stay on the CPU.
namespace dg {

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
    /// Of the CPU's ops, where it has integer kernels.
    std::optional<size_t> integerCpuOps = std::nullopt;
    bool hasNpu = true;
    int64_t delegatedMacs = 0, totalMacs = 0;

    /// "2 partitions · 52 of 53 ops · 99.1% of MACs on the NPU"
    std::string headline() const;
};

Summary summarize(const Compilation& compilation);

/// "decoder.up (Upsample), model.py:41", or as much of that as is known.
std::string whereFrom(const Graph& graph, const Node& node);

} // namespace dg
