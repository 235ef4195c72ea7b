#include "engine/kernels/rescale.h"

#include "engine/kernels/code_runs.h"
#include "engine/kernels/elementwise.h"
#include "engine/kernels/vectorized.h"
#include "engine/support/error.h"
#include "engine/support/rounding.h"

#include <bit>
#include <cmath>

namespace dg::kernels {
namespace {

/// The plain form, for what TFLite rounds twice and has no vector form.
Tensor rescaledTwice(const Tensor& input, const Rescaling& how, const Type& result) {
    const Tensor wide = input.to(DType::I32);
    const int64_t lowest = lowestOf(result.dtype), highest = highestOf(result.dtype);
    return generate<int32_t>(result, [&, in = wide.values<int32_t>()](int64_t i) {
        const Multiplier by = how.multipliers[i % how.multipliers.size()];
        return std::clamp(rescale<Rounding::Double>(in[i] - how.inputZeroPoint, by) + how.outputZeroPoint, lowest,
                          highest);
    });
}

/// Nothing unless one factor serves all, and no step of `runs::rescaleCodes` can overflow.
std::optional<runs::SplitFactor> splitFactorOf(const Rescaling& how, DType from) {
    if (how.multipliers.size() != 1 || (from != DType::I8 && from != DType::I16)) return {};
    const auto [mantissa, shift] = how.multipliers.front();
    const int64_t reach = from == DType::I8 ? 255 : 32768;
    const int32_t lowBits = std::min(shift, from == DType::I8 ? 23 : 16), highShift = shift - lowBits,
                  high = mantissa >> lowBits;
    const int64_t highHalf = (int64_t{1} << highShift) / 2;
    if (mantissa < 0 || highShift > 30 || reach * (high + 2) + highHalf > INT32_MAX) return {};
    return runs::SplitFactor{.low = mantissa - (high << lowBits),
                             .high = high,
                             .lowBits = lowBits,
                             .highShift = highShift,
                             .lowHalf = highShift == 0 ? 1 << (lowBits - 1) : 0,
                             .highHalf = static_cast<int32_t>(highHalf),
                             .inputZeroPoint = static_cast<int32_t>(how.inputZeroPoint),
                             .outputZeroPoint = static_cast<int32_t>(how.outputZeroPoint)};
}

/// Calls `work(values, count, results)` on parts that cover the input. Each but the last is a multiple of `step`.
Tensor mapRuns(const Tensor& input, const Type& type, int64_t step,
               const std::function<void(const uint8_t*, int64_t, uint8_t*)>& work) {
    Tensor result = Tensor::unfilled(type);
    const uint8_t* in = input.bytes().data();
    uint8_t* out = result.editBytes();
    const int64_t count = input.count(), inSize = sizeOf(input.dtype()), outSize = sizeOf(type.dtype);
    parallelSweep(divideUp(count, step), step, [&](int64_t begin, int64_t end) {
        const int64_t first = begin * step;
        work(in + first * inSize, std::min(end * step, count) - first, out + first * outSize);
    });
    return result;
}

Tensor rescaledOnce(const Tensor& input, const Rescaling& how, const Type& type) {
    const int64_t columns = longRowOf(std::ssize(how.multipliers));
    if (const auto split = splitFactorOf(how, input.dtype()))
        return mapRuns(input, type, columns, [&](const uint8_t* in, int64_t count, uint8_t* out) {
            runs::rescaleCodes(in, input.dtype(), count, *split, out, type.dtype);
        });
    const RowRescaler rescaler(how, input.dtype(), type.dtype, columns);
    const int64_t inSize = sizeOf(input.dtype()), outSize = sizeOf(type.dtype);
    return mapRuns(input, type, columns, [&](const uint8_t* in, int64_t count, uint8_t* out) {
        for (int64_t first = 0; first < count; first += columns)
            rescaler.apply(in + first * inSize, std::min(columns, count - first), out + first * outSize);
    });
}

Tensor narrowed(const Tensor& input, const Narrower& narrower, int64_t columns, const Type& type) {
    return mapRuns(input, type, columns, [&](const uint8_t* in, int64_t count, uint8_t* out) {
        narrowing::narrow({reinterpret_cast<const int32_t*>(in), columns}, count / columns, columns,
                          {out, columns, sizeOf(type.dtype), narrower.factors()});
    });
}

// A convolution needs the next three for each channel on each run, so they have no branches.

/// A shift below 1 means that the factor is too large.
inline Multiplier tfliteEncodingOf(double factor) {
    constexpr uint64_t kLeadingOne = uint64_t{1} << 52;
    const auto bits = std::bit_cast<uint64_t>(std::fabs(factor));
    const auto rounded = static_cast<uint32_t>((kLeadingOne + bits % kLeadingOne + (1 << 21)) >> 22);
    const uint32_t carry = rounded >> 31;
    const auto size = static_cast<int32_t>(rounded >> carry);
    const int32_t exponent = static_cast<int32_t>((bits >> 52) + carry) - 1022;
    const int32_t sign = -static_cast<int32_t>(std::bit_cast<uint64_t>(factor) >> 63);
    const int32_t kept = exponent < -31 ? 0 : -1;
    return {((size ^ sign) - sign) & kept, 31 - (exponent & kept)};
}

/// Gives the least shift.
DG_VECTORIZED int32_t encodeForTflite(double input, std::span<const float> weights, double output,
                                      Multiplier* __restrict multipliers) {
    int32_t least = INT32_MAX;
    for (size_t c = 0; c < weights.size(); ++c) {
        const Multiplier by = tfliteEncodingOf(input * weights[c] / output);
        multipliers[c].mantissa = by.mantissa;
        multipliers[c].shift = by.shift;
        least = by.shift < least ? by.shift : least;
    }
    return least;
}

/// False unless all have the form of `narrowing::Factors`.
DG_VECTORIZED bool restateBelowHalf(std::span<const Multiplier> multipliers, bool roundsTwice,
                                    int32_t* __restrict mantissas, int32_t* __restrict shifts) {
    uint32_t lost = 0;
    const uint32_t unmovable = roundsTwice ? UINT32_MAX : 0;
    for (size_t c = 0; c < multipliers.size(); ++c) {
        const auto mantissa = static_cast<uint32_t>(multipliers[c].mantissa);
        const int32_t excess = multipliers[c].shift - 32;
        // A short mantissa is moved up, which changes no result that is rounded once.
        const int32_t lift = excess < 0 ? -excess : 0;
        lost |= mantissa >> (31 - lift) | (lift > 0 ? mantissa & unmovable : 0);
        mantissas[c] = static_cast<int32_t>(mantissa << lift);
        shifts[c] = excess + lift < 31 ? excess + lift : 31;
    }
    return lost == 0;
}

} // namespace

Multiplier Multiplier::forTflite(double factor) {
    const Multiplier by = tfliteEncodingOf(factor);
    if (by.shift < 1) reject("a rescaling factor of {} is too large", factor);
    return by;
}

std::vector<Multiplier> Multiplier::forTflite(double input, std::span<const float> weights, double output) {
    std::vector<Multiplier> multipliers(weights.size());
    if (encodeForTflite(input, weights, output, multipliers.data()) < 1)
        reject("a rescaling factor of {} is too large", input * std::ranges::max(weights) / output);
    return multipliers;
}

Multiplier Multiplier::forTosa(double factor, int bits) {
    constexpr int kLargestShift = 62;
    int exponent = 0;
    auto mantissa = static_cast<int64_t>(std::nearbyint(std::ldexp(std::frexp(factor, &exponent), bits)));
    if (mantissa == int64_t{1} << bits) {
        mantissa /= 2;
        ++exponent;
    }
    const int shift = bits - exponent;
    if (shift < 2 || !std::isfinite(factor)) reject("a rescaling factor of {} is too large", factor);
    return {static_cast<int32_t>(mantissa >> std::clamp(shift - kLargestShift, 0, 31)), std::min(shift, kLargestShift)};
}

std::optional<Narrower> Narrower::of(const Rescaling& how, DType result, int64_t columns) {
    const bool roundsTwice = how.rounding == Rounding::Double;
    if ((result != DType::I8 && (result != DType::I16 || roundsTwice)) || how.inputZeroPoint != 0) return {};
    Narrower narrower;
    narrower.m_roundsTwice = roundsTwice;
    narrower.m_zeroPoint = static_cast<int32_t>(how.outputZeroPoint);
    auto &mantissas = narrower.m_mantissas, &shifts = narrower.m_shifts;
    mantissas.resize(columns + tiles::kSlack);
    shifts.resize(columns + tiles::kSlack);
    ensure(how.multipliers.size() == 1 || std::ssize(how.multipliers) == columns, "each column has a factor");
    if (!restateBelowHalf(how.multipliers, roundsTwice, mantissas.data(), shifts.data())) return {};
    if (how.multipliers.size() == 1) {
        std::ranges::fill(mantissas, int32_t{mantissas[0]});
        std::ranges::fill(shifts, int32_t{shifts[0]});
    }
    return narrower;
}

narrowing::Factors Narrower::factors() const {
    return {m_mantissas.data(), m_shifts.data(), m_roundsTwice, m_zeroPoint};
}

RowRescaler::RowRescaler(const Rescaling& how, DType from, DType to, int64_t columns)
    : m_inputZeroPoint(static_cast<int32_t>(how.inputZeroPoint)),
      m_outputZeroPoint(static_cast<int32_t>(how.outputZeroPoint)), m_from(from), m_to(to) {
    ensure(how.rounding == Rounding::Single, "a row is rounded once");
    m_mantissas.reserve(columns);
    m_shifts.reserve(columns);
    while (std::ssize(m_shifts) < columns) {
        for (const Multiplier by : how.multipliers) {
            m_mantissas.push_back(by.mantissa);
            m_shifts.push_back(by.shift);
        }
    }
}

void RowRescaler::apply(const void* values, int64_t count, void* results) const {
    runs::rescale(values, m_from, count, {m_mantissas.data(), m_shifts.data(), m_inputZeroPoint, m_outputZeroPoint},
                  results, m_to);
}

int64_t longRowOf(int64_t period) { return roundUp(512, std::max<int64_t>(period, 1)); }

Tensor rescale(const Tensor& input, const Rescaling& how, const Type& result) {
    if (input.count() == 0) return Tensor(result);
    if (const int64_t columns = input.type().rank() > 0 ? input.shape().back() : 0;
        columns >= tiles::codePanel() / 2 && input.dtype() == DType::I32)
        if (const auto narrower = Narrower::of(how, result.dtype, columns))
            return narrowed(input, *narrower, columns, result);
    return (how.rounding == Rounding::Single ? rescaledOnce : rescaledTwice)(input, how, result);
}

} // namespace dg::kernels
