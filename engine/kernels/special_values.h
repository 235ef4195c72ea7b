#pragma once

#include "engine/ir/tensor.h"

#include <algorithm>
#include <cmath>

// Finds NaN and its like in a tensor.
namespace dg {

inline bool holdsNan(const Tensor& tensor) {
    if (!isFloat(tensor.dtype())) return false;
    const Tensor real = tensor.to(DType::F32);
    return std::ranges::any_of(real.values<float>(), [](float value) { return std::isnan(value); });
}

} // namespace dg
