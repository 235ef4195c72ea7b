#include "engine/kernels/differences.h"

#include "engine/kernels/vectorized.h"

#include <algorithm>
#include <cmath>

namespace dg::kernels {
namespace {

constexpr size_t kPartialSums = 8;

/// The compiler may not reorder a sum of floats, so each lane has sums of its own.
DG_VECTORIZED Differences sumsOf(const float* a, const float* b, size_t count) {
    double signal[kPartialSums]{}, noise[kPartialSums]{}, energy[kPartialSums]{}, product[kPartialSums]{},
        largest[kPartialSums]{};
    for (size_t first = 0; first < count; first += kPartialSums) {
#pragma GCC unroll 1
        for (size_t lane = 0; lane < kPartialSums; ++lane) {
            const double x = a[first + lane], y = b[first + lane], error = std::fabs(x - y);
            signal[lane] += x * x;
            noise[lane] += error * error;
            energy[lane] += y * y;
            product[lane] += x * y;
            largest[lane] = error > largest[lane] ? error : largest[lane];
        }
    }
    Differences sums;
    for (size_t lane = 0; lane < kPartialSums; ++lane)
        sums = {sums.signal + signal[lane], sums.noise + noise[lane], sums.energy + energy[lane],
                sums.product + product[lane], std::max(sums.largest, largest[lane])};
    return sums;
}

} // namespace

std::optional<Differences> differencesOf(std::span<const float> a, std::span<const float> b) {
    const size_t whole = a.size() - a.size() % kPartialSums;
    float restOfA[kPartialSums]{}, restOfB[kPartialSums]{};
    std::ranges::copy(a.subspan(whole), restOfA);
    std::ranges::copy(b.subspan(whole), restOfB);
    const Differences most = sumsOf(a.data(), b.data(), whole), rest = sumsOf(restOfA, restOfB, kPartialSums);
    if (!std::isfinite(most.noise + rest.noise)) return std::nullopt;
    return Differences{most.signal + rest.signal, most.noise + rest.noise, most.energy + rest.energy,
                       most.product + rest.product, std::max(most.largest, rest.largest)};
}

DG_VECTORIZED int64_t countOutside(std::span<const float> values, float lowest, float highest) {
    int64_t count = 0;
    for (const float value : values) count += int{value < lowest} | int{value > highest};
    return count;
}

} // namespace dg::kernels
