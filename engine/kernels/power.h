#pragma once

#include <cmath>
#include <type_traits>

// PyTorch's `pow`, for integers and floats.
namespace dg::kernels {

/// An integer power wraps, and with a negative exponent it is the quotient rounded towards zero.
template <class T> T power(T base, T exponent) {
    if constexpr (std::is_integral_v<T>) {
        if (exponent < 0) return base == 1 || base == -1 ? (exponent % 2 == 0 ? 1 : base) : 0;
        T result = 1;
        for (; exponent > 0; exponent /= 2, base *= base)
            if (exponent % 2 == 1) result *= base;
        return result;
    } else {
        return std::pow(base, exponent);
    }
}

} // namespace dg::kernels
