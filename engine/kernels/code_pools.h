#pragma once

#include "engine/kernels/window.h"

// Pools of 8-bit codes.
namespace dg::kernels {

/// For an NHWC image.
Tensor maxPoolCodes(const Tensor& image, const Window& window, const Type& result);
/// For an NHWC image. Padding does not count, and ties go away from zero.
Tensor averagePoolCodes(const Tensor& image, const Window& window, const Type& result);
/// The sums of bytes over sorted axes, as one row of i64.
Tensor sumCodes(const Tensor& codes, const Ints& axes);

} // namespace dg::kernels
