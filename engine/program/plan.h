#pragma once

#include "engine/ir/signature.h"
#include "engine/program/kernel_choice.h"
#include "engine/program/method.h"

// From a program graph to what the firmware runs.
namespace dg::pte {

/// A step that does not compute its node copies that node's result, as it is or with its axes in another order.
enum class StepRole { Computes, Copies, Reorders };

/// A program graph as calls of portable kernels and delegates, with its memory planned.
struct Plan {
    /// Its delegates are still empty.
    Method method;
    MemoryUse memory;
    /// Why it cannot be written, for each op that stands in the way.
    std::vector<std::string> obstacles;
    GraphPtr program;
    /// For each step: the node of the program that it serves, and how.
    std::vector<NodeId> nodeOfStep;
    std::vector<StepRole> roleOfStep;
    /// For each node of the program: whether its result lies channels-last.
    std::vector<bool> isChannelsLast;
};
Plan planOf(const GraphPtr& program, const Signature& signature = {}, const PlanSettings& settings = {});

} // namespace dg::pte
