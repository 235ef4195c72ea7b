#include "tests/bench/peak.h"

#include "engine/kernels/float_products.h"
#include "engine/kernels/integer_products.h"

#include <chrono>

using namespace dg;
using namespace dg::kernels;

namespace {

/// The best of many, since a neighbour on the same core only ever slows it.
double rateOf(int64_t macs, const std::function<void()>& work) {
    using Clock = std::chrono::steady_clock;
    std::chrono::duration<double> best{1};
    for (const auto end = Clock::now() + std::chrono::seconds(2); Clock::now() < end;) {
        const auto start = Clock::now();
        work();
        best = std::min<std::chrono::duration<double>>(best, Clock::now() - start);
    }
    return static_cast<double>(macs) / best.count();
}

/// Twelve independent sums of registers, with no loads.
double peakRate([[maybe_unused]] bool ofBytes) {
#ifdef __x86_64__
    constexpr int64_t kRounds = 20'000;
    if (!__builtin_cpu_supports("avx512vnni")) return 0;
    return rateOf(kRounds * 12 * (ofBytes ? 64 : 16), [=] {
#define DG_TWELVE(op) ".irp sum,16,17,18,19,20,21,22,23,24,25,26,27\n" op " %zmm28, %zmm28, %zmm\\sum\n.endr"
        asm volatile("vpxord %zmm28, %zmm28, %zmm28\n" DG_TWELVE("vpxord"));
        for (int64_t round = 0; round < kRounds; ++round) {
            if (ofBytes) asm volatile(DG_TWELVE("vpdpbusd"));
            else asm volatile(DG_TWELVE("vfmadd231ps"));
        }
    });
#else
    return 0;
#endif
}

Window sameWindow(int64_t kernel) {
    return {.kernel = {kernel, kernel}, .padBefore = {kernel / 2, kernel / 2}, .padAfter = {kernel / 2, kernel / 2}};
}

double rateOfBytes(int64_t side, int64_t inputs, int64_t kernel, int64_t outputs, bool isDepthwise) {
    const Codes image{Tensor::noise({DType::I8, {1, side, side, inputs}}, 1), -128},
        weight{Tensor::noise({DType::I8, {isDepthwise ? 1 : outputs, kernel, kernel, inputs}}, 2)};
    const Summed result{{DType::I8, {1, side, side, outputs}},
                        Rescaling{{Multiplier::forTflite(0.01)}, Rounding::Double, 0, -128}};
    const auto convolution = isDepthwise ? convolveCodesDepthwise : convolveCodes;
    return rateOf(side * side * weight.tensor.count(),
                  [&] { convolution(image, weight, {}, sameWindow(kernel), result); });
}

double rateOfFloats(int64_t side, int64_t channels) {
    const Tensor image = Tensor::noise({DType::F32, {1, channels, side, side}}, 1),
                 weight = Tensor::noise({DType::F32, {channels, channels, 3, 3}}, 2);
    return rateOf(side * side * weight.count(), [&] { convolve(image, weight, {}, sameWindow(3), 1, image.shape()); });
}

} // namespace

std::vector<double> kernelRates() {
    return {peakRate(/*ofBytes=*/true),
            peakRate(/*ofBytes=*/false),
            rateOfBytes(28, 128, 3, 128, /*isDepthwise=*/false),
            rateOfBytes(14, 96, 1, 576, /*isDepthwise=*/false),
            rateOfBytes(56, 144, 3, 144, /*isDepthwise=*/true),
            rateOfFloats(28, 128)};
}
