#pragma once

#include "engine/targets/npu_cost.h"

// What each kind of work costs. `./dev fit` writes the tables.
namespace dg {

/// In cycles of an NPU, or instructions of a Cortex-M55. Absent if a term has no fitted rate.
std::optional<double> costOf(const Terms& terms);

} // namespace dg
