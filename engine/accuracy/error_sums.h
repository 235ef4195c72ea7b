#pragma once

#include "engine/ir/tensor.h"

// Signal-to-noise ratios, summed over samples.
namespace dg {

/// Equal tensors give this signal-to-noise ratio, so that the figure is always a number.
constexpr double kExactDb = 200;

/// The ratio of two sums of squares, within ±`kExactDb`.
double decibelsOf(double signal, double noise);

/// How far tensors are from their references, over any number of samples.
struct ErrorSums {
    ErrorSums() = default;
    ErrorSums(const Tensor& reference, const Tensor& actual);
    ErrorSums(std::span<const float> references, std::span<const float> results);
    /// NaN at an output is never right, even if the reference has it too.
    static ErrorSums ofOutput(const Tensor& reference, const Tensor& actual);
    void merge(const ErrorSums& other);

    double sqnrDb() const;
    double cosine() const;

    /// Sums of squares, and of reference times actual.
    double signal = 0, noise = 0, energy = 0, product = 0;
    double largestError = 0;
};

/// Signal-to-noise ratio in dB.
inline double sqnr(const Tensor& reference, const Tensor& actual) { return ErrorSums(reference, actual).sqnrDb(); }
/// "38.2 dB", or "exact".
std::string decibels(double sqnrDb);
/// "12.5%". Only none gives "0%", and only all "100%".
std::string percent(double share);

} // namespace dg
