#pragma once

#include "engine/cost/profile.h"

// The memory that a compiled program needs on the device.
namespace dg {

/// What the firmware must provide for a compilation. Rejects a program with a shape that depends on the data.
pte::Plan deploymentOf(const Compilation& compilation);

/// Absent if memory cannot be planned.
std::optional<CostFigures> costOf(const Compilation& compilation, const VendorRun& vendor = {});

/// "the arena, the scratch and the weights take 1.2 MB"
std::string neededMemoryText(const MemoryUse& memory);
/// Nothing if all that is known fits. A budget of 0 stands for none.
std::optional<std::string> overBudget(const MemoryUse& memory, int64_t budget);

} // namespace dg
