#pragma once

#include "engine/ir/graph.h"

// The CPU ops of a program, restated for the kernels that ExecuTorch has.
namespace dg::passes {

/// An op that cannot be built from those kernels stays as it is.
GraphPtr inPortableForms(const GraphPtr& program);

} // namespace dg::passes
