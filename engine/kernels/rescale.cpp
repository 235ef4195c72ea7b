#include "engine/kernels/rescale.h"

#include "engine/kernels/elementwise.h"
#include "engine/support/error.h"

#include <cmath>

namespace dg::kernels {
namespace {

template <Rounding rounding, class In> Tensor rescaleAll(const Tensor& input, const Rescaling& how, DType dtype) {
    const Tensor wide = input.to(dtypeOf<In>());
    Tensor result(Type{DType::I32, input.shape()});
    const auto in = wide.values<In>();
    int32_t* out = result.edit<int32_t>().data();
    const int64_t lowest = lowestOf(dtype), highest = highestOf(dtype);
    const int64_t from = how.inputZeroPoint, to = how.outputZeroPoint;
    const std::span<const Multiplier> multipliers = how.multipliers;
    for (size_t i = 0, channel = 0; i < in.size(); ++i) {
        out[i] = static_cast<int32_t>(
            std::clamp(rescale<rounding>(in[i] - from, multipliers[channel]) + to, lowest, highest));
        if (++channel == multipliers.size()) channel = 0;
    }
    return result;
}

} // namespace

Multiplier Multiplier::forTflite(double factor) {
    int exponent = 0;
    int64_t mantissa = std::llround(std::frexp(factor, &exponent) * 0x1p31);
    if (mantissa == int64_t{1} << 31) {
        mantissa /= 2;
        ++exponent;
    }
    if (exponent < -31) return {};
    if (exponent > 30 || !std::isfinite(factor)) reject("a rescaling factor of {} is too large", factor);
    return {static_cast<int32_t>(mantissa), 31 - exponent};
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

Tensor rescale(const Tensor& input, const Rescaling& how, const Type& result) {
    using enum Rounding;
    if (input.dtype() == DType::I48) return storedAs(rescaleAll<Single, int64_t>(input, how, result.dtype), result);
    const auto kernel = how.rounding == Single ? rescaleAll<Single, int32_t> : rescaleAll<Double, int32_t>;
    return storedAs(kernel(input, how, result.dtype), result);
}

} // namespace dg::kernels
