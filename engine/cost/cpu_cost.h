#pragma once

#include "engine/program/plan.h"
#include "engine/targets/hardware.h"
#include "engine/targets/npu_cost.h"

// How many instructions the CPU takes for a step of a program.
namespace dg {

struct StepCost {
    Terms terms;
    double instructions = 0;
    /// Rough for a kernel that was never counted, or not on such a core.
    Basis basis = Basis::Estimate;
};

/// For a delegate, what the runtime does around the NPU's work.
StepCost cpuCostOf(const pte::Plan& plan, size_t step, const CpuCore& core);

/// For a node that is one of the Cortex-M kernels.
StepCost cortexMCostOf(const Graph& program, const Node& node, const CpuCore& core);

} // namespace dg
