#include "engine/kernels/quantize.h"

#include "engine/kernels/vectorized.h"

#include <algorithm>

namespace dg::kernels {
namespace {

/// Calls `work(channel, first, count)` for each run of elements that share a scale.
template <class Work> void forEachRun(const Shape& shape, const Quant& quant, Work work) {
    const int64_t count = elementCount(shape), run = quant.perChannel() ? contiguousStrides(shape)[quant.axis] : count;
    for (int64_t first = 0; first < count; first += run) work(first / run % std::ssize(quant.scales), first, run);
}

DG_VECTORIZED void quantizeRun(const float* real, int32_t* codes, int64_t count, float inverse, double zeroPoint,
                               double lowest, double highest) {
    // Adding this rounds to the nearest even integer, and unlike nearbyint it vectorizes. NaN gives the lowest code.
    constexpr double kRounder = 0x1.8p52;
    for (int64_t i = 0; i < count; ++i) {
        const double code = (static_cast<double>(real[i] * inverse) + kRounder) - kRounder + zeroPoint;
        const double raised = code > lowest ? code : lowest;
        codes[i] = static_cast<int32_t>(raised < highest ? raised : highest);
    }
}

} // namespace

Tensor quantize(const Tensor& real, const Quant& quant) {
    const Tensor x = real.to(DType::F32);
    Tensor codes(Type{DType::I32, x.shape()});
    const float* in = x.values<float>().data();
    int32_t* out = codes.edit<int32_t>().data();
    forEachRun(x.shape(), quant, [&](int64_t channel, int64_t first, int64_t count) {
        quantizeRun(in + first, out + first, count, 1.0F / quant.scales[channel],
                    static_cast<double>(quant.zeroPoints[channel]), static_cast<double>(quant.min),
                    static_cast<double>(quant.max));
    });
    return codes.to(quant.dtype);
}

int64_t quantize(double real, const Quant& quant) {
    return quantize(Tensor::of({DType::F32, {}}, {real}), quant).ints().front();
}

Tensor dequantize(const Tensor& codes, const Quant& quant) {
    const Tensor x = codes.to(DType::F32);
    Tensor real(Type{DType::F32, x.shape()});
    const float* in = x.values<float>().data();
    float* out = real.edit<float>().data();
    forEachRun(x.shape(), quant, [&](int64_t channel, int64_t first, int64_t count) {
        const float scale = quant.scales[channel], zeroPoint = static_cast<float>(quant.zeroPoints[channel]);
        std::transform(in + first, in + first + count, out + first,
                       [=](float code) { return (code - zeroPoint) * scale; });
    });
    return real;
}

} // namespace dg::kernels
