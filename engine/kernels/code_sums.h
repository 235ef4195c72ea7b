#pragma once

#include "engine/kernels/integer_products.h"

// TFLite's ADD and SUB of 8-bit codes.
namespace dg::kernels {

/// An operand's codes, less their zero point, are multiplied by `kSumHeadroom` and then by a factor of at most a half.
constexpr int64_t kSumHeadroom = 1 << 20;
struct ScaledCodes {
    Codes codes;
    Multiplier by;
};

/// a + sign × b, rescaled to i8. The operands broadcast, and each step rounds twice.
Tensor addCodes(const ScaledCodes& a, const ScaledCodes& b, int32_t sign, const Rescaling& then, const Type& result);

} // namespace dg::kernels
