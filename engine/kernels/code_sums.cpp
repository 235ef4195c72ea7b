#include "engine/kernels/code_sums.h"

#include "engine/kernels/movement.h"
#include "engine/kernels/sum_sink.h"
#include "engine/support/rounding.h"

#include <bit>

namespace dg::kernels {
namespace {

/// The vector form needs a factor below a half. A half is a quarter of twice the value, and rounds no more.
narrowing::Addend addendOf(const ScaledCodes& operand, const Tensor& codes, int64_t first) {
    const bool isHalf = operand.by.shift == 31;
    return {.codes = codes.values<int8_t>().data() + first,
            .zeroPoint = static_cast<int32_t>(operand.codes.zeroPoint),
            .headroom = std::countr_zero(static_cast<uint64_t>(isHalf ? 2 * kSumHeadroom : kSumHeadroom)),
            .mantissa = operand.by.mantissa,
            .shift = isHalf ? 0 : operand.by.shift - 32};
}

} // namespace

Tensor addCodes(const ScaledCodes& a, const ScaledCodes& b, int32_t sign, const Rescaling& then, const Type& type) {
    constexpr int64_t kRun = 1024;
    const Tensor x = broadcast(a.codes.tensor, type.shape), y = broadcast(b.codes.tensor, type.shape);
    const int64_t count = type.count();
    const Summed column{type.withShape({count, 1}), then};
    const SumSink sink(column);
    parallelRanges(divideUp(count, kRun), kRun, [&](int64_t begin, int64_t end) {
        const int64_t first = begin * kRun;
        narrowing::addCodes(addendOf(a, x, first), addendOf(b, y, first), sign, std::min(end * kRun, count) - first,
                            sink.destination().at(first));
    });
    return sink.finish().retyped(type);
}

} // namespace dg::kernels
