#include "engine/kernels/differences.h"

#include "engine/kernels/vectorized.h"

#include <algorithm>
#include <cmath>

namespace dg::kernels {
namespace {

constexpr size_t kPartialSums = 16, kBlock = 2048;

/// The compiler may not reorder a sum of floats, so each lane has sums of its own.
template <class Real> DG_VECTORIZED Differences sumsOf(const float* a, const float* b, size_t count) {
    Real signal[kPartialSums]{}, noise[kPartialSums]{}, energy[kPartialSums]{}, product[kPartialSums]{},
        largest[kPartialSums]{};
    for (size_t first = 0; first < count; first += kPartialSums) {
#pragma GCC unroll 1
        for (size_t lane = 0; lane < kPartialSums; ++lane) {
            const Real x = a[first + lane], y = b[first + lane], error = std::fabs(x - y);
            signal[lane] += x * x;
            noise[lane] += error * error;
            energy[lane] += y * y;
            product[lane] += x * y;
            largest[lane] = error > largest[lane] ? error : largest[lane];
        }
    }
    Differences sums;
    for (size_t lane = 0; lane < kPartialSums; ++lane)
        sums.merge({signal[lane], noise[lane], energy[lane], product[lane], largest[lane]});
    return sums;
}

/// Sums of a block are short, so f32 holds them to five digits, unless a square overflows or vanishes.
Differences sumsOfBlock(const float* a, const float* b, size_t count) {
    const Differences quick = sumsOf<float>(a, b, count);
    const auto isUsual = [](double sum) { return sum > 1e-24 && sum < 1e36; };
    const bool holds = isUsual(quick.signal) && isUsual(quick.energy) &&
                       (isUsual(quick.noise) || (quick.noise == 0 && quick.largest == 0));
    return holds ? quick : sumsOf<double>(a, b, count);
}

} // namespace

void Differences::merge(const Differences& other) {
    *this = {signal + other.signal, noise + other.noise, energy + other.energy, product + other.product,
             std::max(largest, other.largest)};
}

std::optional<Differences> differencesOf(std::span<const float> a, std::span<const float> b) {
    const size_t whole = a.size() - a.size() % kPartialSums;
    Differences sums;
    for (size_t first = 0; first < whole; first += kBlock)
        sums.merge(sumsOfBlock(&a[first], &b[first], std::min(kBlock, whole - first)));
    if (whole < a.size()) {
        float restOfA[kPartialSums]{}, restOfB[kPartialSums]{};
        std::ranges::copy(a.subspan(whole), restOfA);
        std::ranges::copy(b.subspan(whole), restOfB);
        sums.merge(sumsOf<double>(restOfA, restOfB, kPartialSums));
    }
    return std::isfinite(sums.noise) ? std::optional(sums) : std::nullopt;
}

DG_VECTORIZED int64_t countOutside(std::span<const float> values, float lowest, float highest) {
    int64_t count = 0;
    for (size_t first = 0; first < values.size(); first += kBlock) {
        int32_t inBlock = 0;
        for (const float value : values.subspan(first, std::min(kBlock, values.size() - first)))
            inBlock += int{value < lowest} | int{value > highest};
        count += inBlock;
    }
    return count;
}

} // namespace dg::kernels
