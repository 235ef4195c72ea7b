#include "engine/accuracy/error_sums.h"
#include "engine/kernels/differences.h"
#include "engine/kernels/special_values.h"
#include "engine/support/error.h"

#include <algorithm>
#include <cmath>

namespace dg {

ErrorSums::ErrorSums(const Tensor& reference, const Tensor& actual)
    : ErrorSums(reference.to(DType::F32).values<float>(), actual.to(DType::F32).values<float>()) {}

ErrorSums::ErrorSums(std::span<const float> references, std::span<const float> results) {
    ensure(references.size() == results.size(), "compared tensors have one size");
    if (const auto sums = kernels::differencesOf(references, results)) {
        signal = sums->signal;
        noise = sums->noise;
        energy = sums->energy;
        product = sums->product;
        largestError = sums->largest;
        return;
    }

    // An infinity or a NaN is left out where both have it, and is an infinite error elsewhere.
    std::vector<float> finiteReferences, finiteResults;
    bool differs = false;
    for (size_t i = 0; i < references.size(); ++i) {
        const double a = references[i], b = results[i];
        const bool isFinite = std::isfinite(a - b);
        finiteReferences.push_back(isFinite ? references[i] : 0);
        finiteResults.push_back(isFinite ? results[i] : 0);
        differs |= !isFinite && a != b && !(std::isnan(a) && std::isnan(b));
    }
    *this = {finiteReferences, finiteResults};
    if (differs) noise = largestError = INFINITY;
}

void ErrorSums::merge(const ErrorSums& other) {
    signal += other.signal;
    noise += other.noise;
    energy += other.energy;
    product += other.product;
    largestError = std::max(largestError, other.largestError);
}

ErrorSums ErrorSums::ofOutput(const Tensor& reference, const Tensor& actual) {
    ErrorSums sums(reference, actual);
    if (holdsNan(actual)) sums.noise = sums.largestError = INFINITY;
    return sums;
}

double decibelsOf(double signal, double noise) {
    return noise == 0 ? kExactDb : std::clamp(10 * std::log10(signal / noise), -kExactDb, kExactDb);
}

double ErrorSums::sqnrDb() const { return decibelsOf(signal, noise); }

double ErrorSums::cosine() const {
    if (noise == 0) return 1;
    return signal > 0 && energy > 0 ? product / std::sqrt(signal * energy) : 0;
}

std::string decibels(double sqnrDb) { return sqnrDb >= kExactDb ? "exact" : fmt::format("{:.1f} dB", sqnrDb); }

std::string percent(double share) {
    if (share <= 0 || share >= 1) return share <= 0 ? "0%" : "100%";
    return share < 0.0005 ? "<0.1%" : fmt::format("{:.1f}%", std::min(100 * share, 99.9));
}

} // namespace dg
