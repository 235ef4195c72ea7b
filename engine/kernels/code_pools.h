#pragma once

#include "engine/kernels/window.h"

// Pools of 8-bit codes.
namespace dg::kernels {

/// For an NHWC image.
Tensor maxPoolCodes(const Tensor& image, const Window& window, const Type& result);

} // namespace dg::kernels
