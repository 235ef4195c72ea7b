#include "engine/kernels/code_sums.h"

#include "engine/kernels/movement.h"
#include "engine/kernels/narrowing.h"
#include "engine/support/rounding.h"

namespace dg::kernels {
namespace {

/// The vector form needs a factor below a half. A half is a quarter of twice the value, and rounds no more.
narrowing::Addend addendOf(const ScaledCodes& operand, const Tensor& codes, int64_t first) {
    const bool isHalf = operand.by.shift == 31;
    return {.codes = codes.values<int8_t>().data() + first,
            .zeroPoint = static_cast<int32_t>(operand.codes.zeroPoint),
            .scale = static_cast<int32_t>(isHalf ? 2 * kSumHeadroom : kSumHeadroom),
            .mantissa = operand.by.mantissa,
            .shift = isHalf ? 0 : operand.by.shift - 32};
}

} // namespace

Tensor addCodes(const ScaledCodes& a, const ScaledCodes& b, int32_t sign, const Rescaling& then, const Type& type) {
    constexpr int64_t kRun = 1024, kColumns = 32;
    const Tensor x = broadcast(a.codes.tensor, type.shape), y = broadcast(b.codes.tensor, type.shape);
    const std::optional<Narrower> narrower = Narrower::of(then, type.dtype, kColumns);
    const int64_t count = type.count();
    Tensor result = Tensor::unfilled(type);
    parallelRanges(divideUp(count, kRun), kRun, [&](int64_t begin, int64_t end) {
        Tensor sums = Tensor::unfilled({DType::I32, {kRun + tiles::kSlack}});
        for (int64_t first = begin * kRun; first < end * kRun; first += kRun) {
            const int64_t length = std::min(kRun, count - first);
            int8_t* out = &result.edit<int8_t>()[first];
            narrowing::addCodes(addendOf(a, x, first), addendOf(b, y, first), sign, length,
                                sums.edit<int32_t>().data());
            if (narrower && length % kColumns == 0)
                narrower->apply({sums.values<int32_t>().data(), kColumns}, length / kColumns, out);
            else
                std::ranges::copy(rescale(slice(sums, 0, 0, length), then, {type.dtype, {length}}).values<int8_t>(),
                                  out);
        }
    });
    return result;
}

} // namespace dg::kernels
