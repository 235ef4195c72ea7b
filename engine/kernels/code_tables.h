#pragma once

#include "engine/ir/tensor.h"

#include <array>

// Functions of 8-bit codes, by table look-up.
namespace dg::kernels {

/// The entry for code c is at c + 128.
template <class T> using CodeTable = std::array<T, 256>;

/// Maps i8 codes to i8 codes.
Tensor lookUp(const Tensor& codes, const CodeTable<int8_t>& table, const Type& result);
Tensor clampCodes(const Tensor& codes, int8_t low, int8_t high, const Type& result);
/// From i16 to i32, by `runs::interpolate`.
Tensor lookUpWide(const Tensor& codes, const Tensor& table);

} // namespace dg::kernels
