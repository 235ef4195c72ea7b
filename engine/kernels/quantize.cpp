#include "engine/kernels/quantize.h"

#include "engine/kernels/elementwise.h"
#include "engine/kernels/vectorized.h"

namespace dg::kernels {
namespace {

template <class Work> void forEachScale(const Tensor& tensor, const Quant& quant, const Work& work) {
    if (quant.perChannel()) forEachRun(tensor.shape(), quant.axis, work);
    else forEachRun({1, tensor.count()}, 0, work);
}

/// `lowest` and `highest` are less the zero point. NaN gives the lowest code.
template <class Real, class Code>
[[gnu::always_inline]] inline void roundRun(const float* real, Code* codes, int64_t count, float inverse,
                                            Real zeroPoint, Real lowest, Real highest) {
    // Adding this rounds to the nearest even integer, and unlike nearbyint it vectorizes.
    constexpr Real kRounder = sizeof(Real) == 4 ? 0x1.8p23 : 0x1.8p52;
    for (int64_t i = 0; i < count; ++i) {
        const Real steps = (static_cast<Real>(real[i] * inverse) + kRounder) - kRounder;
        const Real raised = steps > lowest ? steps : lowest;
        codes[i] = static_cast<Code>(static_cast<int32_t>((raised < highest ? raised : highest) + zeroPoint));
    }
}

DG_VECTORIZED void quantizeRun(const float* real, int32_t* codes, int64_t count, float inverse, double zeroPoint,
                               double lowest, double highest) {
    roundRun(real, codes, count, inverse, zeroPoint, lowest, highest);
}

DG_VECTORIZED void quantizeRun(const float* real, int8_t* codes, int64_t count, float inverse, double zeroPoint,
                               double lowest, double highest) {
    roundRun<float>(real, codes, count, inverse, zeroPoint, lowest, highest);
}

template <class Code> Tensor quantizeAs(const Tensor& x, const Quant& quant) {
    Tensor codes = Tensor::unfilled({dtypeOf<Code>(), x.shape()});
    const float* in = x.values<float>().data();
    Code* out = codes.edit<Code>().data();
    forEachScale(x, quant, [&](int64_t channel, int64_t first, int64_t count) {
        const auto zeroPoint = static_cast<double>(quant.zeroPoints[channel]);
        quantizeRun(in + first, out + first, count, 1.0F / quant.scales[channel], zeroPoint,
                    static_cast<double>(quant.min) - zeroPoint, static_cast<double>(quant.max) - zeroPoint);
    });
    return codes.to(quant.dtype);
}

template <class Code>
DG_VECTORIZED void dequantizeRun(const Code* codes, int64_t count, float scale, float zeroPoint,
                                 float* __restrict real) {
    for (int64_t i = 0; i < count; ++i) real[i] = (static_cast<float>(codes[i]) - zeroPoint) * scale;
}

template <class Code> Tensor dequantizeFrom(const Tensor& x, const Quant& quant) {
    Tensor real = Tensor::unfilled({DType::F32, x.shape()});
    const Code* in = x.values<Code>().data();
    float* out = real.edit<float>().data();
    forEachScale(x, quant, [&](int64_t channel, int64_t first, int64_t count) {
        dequantizeRun(in + first, count, quant.scales[channel], static_cast<float>(quant.zeroPoints[channel]),
                      out + first);
    });
    return real;
}

} // namespace

Tensor quantize(const Tensor& real, const Quant& quant) {
    return (quant.dtype == DType::I8 ? quantizeAs<int8_t> : quantizeAs<int32_t>)(real.to(DType::F32), quant);
}

int64_t quantize(double real, const Quant& quant) {
    return quantize(Tensor::of({DType::F32, {}}, {real}), quant).ints().front();
}

Tensor dequantize(const Tensor& codes, const Quant& quant) {
    if (codes.dtype() == DType::I8) return dequantizeFrom<int8_t>(codes, quant);
    if (codes.dtype() == DType::I16) return dequantizeFrom<int16_t>(codes, quant);
    return dequantizeFrom<float>(codes.to(DType::F32), quant);
}

void dequantize(std::span<const int8_t> codes, float scale, float zeroPoint, float* real) {
    dequantizeRun(codes.data(), std::ssize(codes), scale, zeroPoint, real);
}

} // namespace dg::kernels
