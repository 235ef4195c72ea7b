#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace dg {

/// IEEE binary16, as storage only.
struct Half {
    uint16_t bits = 0;

    Half() = default;
    explicit Half(float value) : bits(std::signbit(value) ? 0x8000 : 0) {
        const float magnitude = std::fabs(value);
        if (std::isnan(value)) {
            bits |= 0x7e00;
        } else if (magnitude >= 65520.0F) {
            bits |= 0x7c00;
        } else {
            // Subnormals share the lowest exponent; a mantissa that rounds up carries into the exponent.
            const int exponent = magnitude < 0x1p-14F ? -14 : std::ilogb(magnitude);
            bits |= ((exponent + 14) << 10) + static_cast<int>(std::nearbyint(std::ldexp(magnitude, 10 - exponent)));
        }
    }

    explicit operator float() const {
        const int exponent = (bits >> 10) & 31, mantissa = bits & 1023;
        float magnitude = mantissa ? NAN : INFINITY;
        if (exponent == 0) magnitude = std::ldexp(static_cast<float>(mantissa), -24);
        else if (exponent < 31) magnitude = std::ldexp(static_cast<float>(mantissa + 1024), exponent - 25);
        return bits & 0x8000 ? -magnitude : magnitude;
    }
};

/// The upper half of a float, as storage only.
struct BFloat {
    uint16_t bits = 0;

    BFloat() = default;
    explicit BFloat(float value) {
        const auto wide = std::bit_cast<uint32_t>(value);
        bits = std::isnan(value) ? 0x7fc0 : (wide + 0x7fff + ((wide >> 16) & 1)) >> 16;
    }

    explicit operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

} // namespace dg
