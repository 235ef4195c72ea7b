#pragma once

#include "engine/targets/arm/terms.h"

// Remainders and rounded quotients of floats, from products: TOSA has a reciprocal, but no division.
namespace dg::arm {

enum class Division { Remainder, Floor, Trunc };

/// In few ops, each of which can be quantized.
Term quickly(Division division, const Term& a, const Term& b);
/// For operands that stay in f32: as PyTorch's, also for large quotients, zeros and infinities.
Term exactly(Division division, const Term& a, const Term& b);

} // namespace dg::arm
