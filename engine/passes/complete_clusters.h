#pragma once

#include "engine/ir/pass.h"

namespace dg::passes {

Pass completeClusters();

} // namespace dg::passes
