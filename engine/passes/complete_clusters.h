#pragma once

#include "engine/passes/pass.h"

namespace dg::passes {

Pass completeClusters();

} // namespace dg::passes
