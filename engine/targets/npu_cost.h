#pragma once

#include "engine/program/memory_use.h"

#include <functional>

// What a partition takes on an NPU, as the vendor's tool or a target's own model gives it.
namespace dg {

/// Where a figure comes from. A later one is trusted more.
enum class Basis { Unknown, Rough, Estimate, Vendor, Measured };

/// Amounts of work by name, such as "u55 depthwise". Each has a rate in cycles, which a script has fitted.
using Terms = std::vector<std::pair<std::string, double>>;

struct OperatorCost {
    /// Its result's name in the partition's file.
    std::string node;
    /// An estimate has terms, and a vendor's tool gives cycles.
    Terms terms = {};
    double cycles = 0;
    int64_t macs = 0, sramBytes = 0;
    /// The estimate is known to go far wrong on such operators.
    bool isRough = false;
};

struct LiveTensor {
    std::string name;
    int64_t bytes = 0;
};

struct PartitionCost {
    std::vector<OperatorCost> operators;
    /// What the vendor's total has beyond its operators.
    double otherCycles = 0;
    /// Those that are live during the operator with the most SRAM.
    std::vector<LiveTensor> peakTensors = {};
};

struct PartitionEstimate {
    PartitionCost cost;
    NpuMemory memory;
    int64_t payloadBytes = 0;
};

struct NpuModel {
    Basis basis = Basis::Unknown;
    int64_t macsPerCycle = 0;
    /// Null if nothing is known.
    std::function<PartitionEstimate(const Graph& lowered)> estimate = nullptr;
};

/// Gives each operator the bytes of the tensors that are live while it runs, and the partition their peak as its
/// scratch. `isStored` is false for a result that the NPU hands on without keeping it.
void addLiveMemory(const Graph& lowered, const std::function<bool(const Node&)>& isStored, PartitionEstimate& estimate);

} // namespace dg
