#pragma once

#include <cstdint>
#include <optional>
#include <span>

// Loops that compare one run of floats with another, or with a range.
namespace dg::kernels {

/// Sums of a², (a - b)², b² and a × b, and the largest |a - b|.
struct Differences {
    void merge(const Differences& other);

    double signal = 0, noise = 0, energy = 0, product = 0, largest = 0;
};
/// Nothing if a value is not finite. The order of each sum depends only on the length.
std::optional<Differences> differencesOf(std::span<const float> a, std::span<const float> b);

int64_t countOutside(std::span<const float> values, float lowest, float highest);

} // namespace dg::kernels
