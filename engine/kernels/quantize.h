#pragma once

#include "engine/ir/tensor.h"

// From real values to codes, and back.
namespace dg::kernels {

/// As PyTorch: multiply by the reciprocal of the scale, round half to even, add the zero point, clamp.
Tensor quantize(const Tensor& real, const Quant& quant);
int64_t quantize(double real, const Quant& quant);
Tensor dequantize(const Tensor& codes, const Quant& quant);
void dequantize(std::span<const int8_t> codes, float scale, float zeroPoint, float* real);

} // namespace dg::kernels
