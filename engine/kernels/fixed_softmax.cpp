#include "engine/kernels/fixed_softmax.h"

#include "engine/kernels/rescale.h"
#include "engine/kernels/rows.h"

#include <gemmlowp/fixedpoint/fixedpoint.h>

#include <array>
#include <bit>

namespace dg::kernels {
namespace {

constexpr int kDistanceBits = 5, kSumBits = 12;
using Fraction = gemmlowp::FixedPoint<int32_t, 0>;

/// exp(-distance * step) for each distance from a row's largest code; zero where the argument would overflow.
std::array<int32_t, 256> exponentials(double step) {
    constexpr double kLimit = 0x1p30 - 1;
    const Multiplier by = Multiplier::forTflite(std::min(step * (1 << (31 - kDistanceBits)), kLimit));
    const double reach = std::ldexp((1 << kDistanceBits) - 1, by.shift - kDistanceBits);
    std::array<int32_t, 256> table{};
    for (int distance = 0; distance < 256 && distance <= reach; ++distance) {
        const auto argument = static_cast<int32_t>(rescale<Rounding::Double>(-distance, by));
        table[distance] =
            gemmlowp::exp_on_negative_values(gemmlowp::FixedPoint<int32_t, kDistanceBits>::FromRaw(argument)).raw();
    }
    return table;
}

} // namespace

Tensor fixedPointSoftmax(const Tensor& input, double step, const Type& result) {
    const auto table = exponentials(step);
    const int bits = result.dtype == DType::I16 ? 16 : 8;
    return mapRows<int32_t>(input, {result.rank() - 1}, result, [&](auto row, auto out) {
        const int32_t largest = std::ranges::max(row);
        uint32_t sum = 0;
        for (const int32_t code : row) sum += gemmlowp::RoundingDivideByPOT(table[largest - code], kSumBits);

        // The sum is 2^k * (1 + fraction), so dividing by it is a reciprocal and a shift.
        const int leadingZeros = std::countl_zero(sum | 1);
        const auto fraction = static_cast<int32_t>((sum << leadingZeros) - (uint32_t{1} << 31));
        const Fraction reciprocal = gemmlowp::one_over_one_plus_x_for_x_in_0_1(Fraction::FromRaw(fraction));
        const int shift = kSumBits - leadingZeros + 31 - bits;
        for (size_t i = 0; i < row.size(); ++i) {
            const int64_t share = (reciprocal * Fraction::FromRaw(table[largest - row[i]])).raw();
            out[i] = static_cast<int32_t>(
                std::min<int64_t>((share + (int64_t{1} << (shift - 1))) >> shift, (1 << bits) - 1) - (1 << (bits - 1)));
        }
    });
}

} // namespace dg::kernels
