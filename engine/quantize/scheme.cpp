#include "engine/quantize/scheme.h"

#include <algorithm>
#include <cmath>

namespace dg {

Quant Encoding::fit(Range range) const {
    const double low = std::min(range.min, 0.0F), high = std::max(range.max, 0.0F);
    const double width = symmetric ? 2 * std::max(-low, high) : high - low;
    // The product of two scales must still be a normal float.
    constexpr float kSmallestScale = 0x1p-40F;
    const auto step = static_cast<float>(width / static_cast<double>(max - min));
    const float scale = width == 0 ? fallbackScale : std::max(step, kSmallestScale);
    const auto codesBelowZero = static_cast<int64_t>(std::nearbyint(-static_cast<float>(low) / scale));
    return {dtype, {scale}, {symmetric ? 0 : std::clamp(min + codesBelowZero, min, max)}, Quant::kPerTensor, min, max};
}

} // namespace dg
