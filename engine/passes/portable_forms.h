#pragma once

#include "engine/ir/graph.h"

// The CPU ops of a program, restated for the kernels that ExecuTorch has.
namespace dg::passes {

/// An op that cannot be built from those kernels stays as it is.
GraphPtr inPortableForms(const GraphPtr& program);

/// The Cortex-M kernel for Q wraps around on values far past its range, such as a mask's. So what the CPU has computed
/// is clamped first.
GraphPtr clampedForCortexM(const GraphPtr& program, bool inputsMayBeMasks);

} // namespace dg::passes
