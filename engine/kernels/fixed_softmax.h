#pragma once

#include "engine/ir/tensor.h"

// Softmax in integers.
namespace dg::kernels {

/// TFLite's fixed-point softmax over the last axis, from i8 codes to i8 or i16 codes that span 0 to 1.
/// `step` is the input's scale times beta.
Tensor fixedPointSoftmax(const Tensor& input, double step, const Type& result);

} // namespace dg::kernels
