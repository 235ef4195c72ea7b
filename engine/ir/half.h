#pragma once

#include <fp16.h>

#include <bit>
#include <cmath>
#include <cstdint>

// The two 16-bit float types.
namespace dg {

/// IEEE binary16, as storage only.
struct Half {
    uint16_t bits = 0;

    Half() = default;
    explicit Half(float value) : bits(fp16_ieee_from_fp32_value(value)) {}

    explicit operator float() const { return fp16_ieee_to_fp32_value(bits); }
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
