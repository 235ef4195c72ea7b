#pragma once

#include "engine/targets/target.h"

// The target with no NPU.
namespace dg::cpu {

/// ExecuTorch's portable kernels, with no delegate.
Target target();

} // namespace dg::cpu
