#pragma once

#include "engine/cost/profile.h"

// Times from a board, put beside the estimates.
namespace dg {

struct Etdump {
    Path path;
    /// If absent, that of ExecuTorch's runner for the target: Arm's counts cycles, and the others nanoseconds.
    std::optional<TickUnit> unit = std::nullopt;
};

/// Each step gets the median of its runs. Rejects a dump that is damaged, or is of another program.
void addMeasuredTimes(Profile& profile, const Flow& flow, const pte::Plan& plan, const Etdump& dump);

} // namespace dg
