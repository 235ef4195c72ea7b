#pragma once

#include "engine/ir/tensor.h"

// TFLite's functions of 16-bit codes, which interpolate in tables. `step` is the input's scale, and 32768 is 1 in the
// result.
namespace dg::kernels {

Tensor wideLogistic(const Tensor& input, double step, const Type& result);
Tensor wideTanh(const Tensor& input, double step, const Type& result);
/// Over the last axis.
Tensor wideSoftmax(const Tensor& input, double step, const Type& result);

} // namespace dg::kernels
