#pragma once

#include "engine/kernels/integer_products.h"

// Products of 16-bit codes whose sums may pass 32 bits.
namespace dg::kernels {

/// Whether no sum of 16-bit codes can pass 32 bits.
bool staysNarrow(const Codes& weight, const Tensor& bias, int64_t channels);

/// `bits` bits of each 16-bit code from bit `first` on, as 8-bit codes. Only the highest bits have a sign.
Codes bitsOf(const Tensor& wide, int first, int bits);

/// Multiplies a byte at a time, by a `kernel` for 8-bit codes, and puts the sums together in 64 bits.
Tensor convolveWide(decltype(convolveCodes) kernel, const Codes& input, const Codes& weight, const Tensor& bias,
                    const Window& window, const Summed& wanted);

} // namespace dg::kernels
