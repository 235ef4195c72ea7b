#pragma once

#include "engine/ir/tensor.h"
#include "engine/kernels/narrowing.h"

#include <algorithm>

// Multiplying integers by a real factor, in each of the ways that formats round it.
namespace dg::kernels {

enum class Rounding {
    /// One shift, with ties going up.
    Single,
    /// TFLite's classic form: a rounded high multiplication, then a shift with ties away from zero.
    Double,
};

/// factor = mantissa / 2^shift
struct Multiplier {
    int32_t mantissa = 0;
    int32_t shift = 31;

    /// As TFLite encodes a factor: 31 bits, ties away from zero, and tiny factors flushed to zero.
    static Multiplier forTflite(double factor);
    /// For each channel of a layer: input × weight / output.
    static std::vector<Multiplier> forTflite(double input, std::span<const float> weights, double output);
    /// As ExecuTorch encodes one for TOSA: `bits` is 31 or 15, ties go to even, and the shift is at most 62.
    static Multiplier forTosa(double factor, int bits);
};

template <Rounding rounding> int64_t rescale(int64_t value, Multiplier by) {
    if (rounding == Rounding::Single || by.shift <= 31)
        return (value * by.mantissa + (int64_t{1} << (by.shift - 1))) >> by.shift;
    const int64_t high = (value * by.mantissa + (int64_t{1} << 30)) >> 31;
    const int rest = by.shift - 31;
    return (high + (int64_t{1} << (rest - 1)) - (high < 0 ? 1 : 0)) >> rest;
}

struct Rescaling {
    /// One for the tensor, or one for each position of its last axis.
    std::vector<Multiplier> multipliers;
    Rounding rounding = Rounding::Single;
    int64_t inputZeroPoint = 0, outputZeroPoint = 0;
};

/// The usual rescaling, which has a vector form: i32 to i8, or with one rounding to i16, by factors below a half.
class Narrower {
public:
    /// For rows of `columns` values. Nothing if `how` is not the usual.
    static std::optional<Narrower> of(const Rescaling& how, DType result, int64_t columns);
    narrowing::Factors factors() const;

private:
    std::vector<int32_t> m_mantissas, m_shifts;
    bool m_roundsTwice = false;
    int32_t m_zeroPoint = 0;
};

/// Any rescaling that rounds once, a row at a time.
class RowRescaler {
public:
    RowRescaler(const Rescaling& how, DType from, DType to, int64_t columns);
    void apply(const void* values, int64_t count, void* results) const;

private:
    std::vector<int32_t> m_mantissas, m_shifts;
    int32_t m_inputZeroPoint, m_outputZeroPoint;
    DType m_from, m_to;
};

/// Rows of a few values would spend their time outside the loop, so several count as one. Gives a multiple of `period`.
int64_t longRowOf(int64_t period);

/// Saturates to the result's type.
Tensor rescale(const Tensor& input, const Rescaling& how, const Type& result);

} // namespace dg::kernels
