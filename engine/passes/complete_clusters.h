#pragma once

#include "engine/passes/pass.h"

// The pass that only a model with its own scales needs.
namespace dg::passes {

Pass completeClusters();

} // namespace dg::passes
