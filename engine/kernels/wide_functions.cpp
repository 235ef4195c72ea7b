#include "engine/kernels/wide_functions.h"

#include "engine/kernels/elementwise.h"
#include "engine/kernels/rescale.h"
#include "engine/kernels/rows.h"

#include <array>
#include <bit>
#include <cmath>

namespace dg::kernels {
namespace {

/// 65536 × the sigmoid at each 24th. Each entry is raised by half of what a straight line to the next one misses.
const std::array<int64_t, 256>& sigmoids() {
    static const auto table = [] {
        const auto at = [](double i) { return 65536 / (1 + std::exp(-i / 24)); };
        std::array<int64_t, 256> entries{};
        for (int i = 0; i < 255; ++i) entries[i] = std::llround(at(i) + (at(i + 0.5) - (at(i) + at(i + 1)) / 2) / 2);
        entries.back() = 65535;
        return entries;
    }();
    return table;
}

/// `finish` gets the sigmoid of the input's size, with `bits` more bits than an entry, and whether it was negative.
Tensor bySigmoids(const Tensor& input, double step, const Type& result, int bits, int64_t saturated,
                  const auto& finish) {
    double factor = step * 4096 * 3;
    int shift = 0;
    for (; factor <= 32767.0 / 2 && shift <= 30; ++shift) factor *= 2;
    const auto whole = saturatedTo<int64_t>(std::min(factor, 0x1p31));
    return map<int64_t>(input, result, [&](int64_t code) {
        const int64_t x = (code * whole + (int64_t{1} << shift) / 2) >> shift, entry = std::abs(x) >> bits;
        if (entry >= 255) return finish(saturated, x < 0);
        const int64_t low = sigmoids()[entry], rest = std::abs(x) - (entry << bits);
        return finish((low << bits) + rest * (sigmoids()[entry + 1] - low), x < 0);
    });
}

/// 512 straight pieces of a function whose values lie within ±1, each moved by half of what it misses in its middle.
class PiecewiseTable {
public:
    PiecewiseTable(double first, double width, double (*function)(double)) {
        const auto at = [&](double i) { return function(first + i * width / 512) * 32768; };
        for (int i = 0; i <= 512; ++i) {
            const double start = std::round(at(i));
            const double missed = i < 512 ? std::round((at(i + 1) + start) / 2) - std::round(at(i + 0.5)) : 0;
            m_entries[i] = std::clamp<int64_t>(std::llround(start - std::round(missed / 2)), INT16_MIN, INT16_MAX);
        }
    }

    int64_t operator()(int64_t value) const {
        const int64_t place = std::clamp<int64_t>(value, INT16_MIN, INT16_MAX) - INT16_MIN, low = m_entries[place >> 7];
        return low + (((m_entries[(place >> 7) + 1] - low) * (place & 127) + 64) >> 7);
    }

private:
    std::array<int64_t, 513> m_entries{};
};

} // namespace

Tensor wideLogistic(const Tensor& input, double step, const Type& result) {
    return bySigmoids(input, step, result, 9, INT16_MAX << 10, [](int64_t size, bool isNegative) {
        return ((isNegative ? (1 << 25) - size - 1 : size) + 512) >> 10;
    });
}

/// It is twice the sigmoid of twice the input, less 1.
Tensor wideTanh(const Tensor& input, double step, const Type& result) {
    return bySigmoids(input, step, result, 8, UINT16_MAX << 8, [](int64_t size, bool isNegative) {
        return ((isNegative ? (1 << 23) - size - 1 : size - (1 << 23)) + 128) >> 8;
    });
}

Tensor wideSoftmax(const Tensor& input, double step, const Type& result) {
    static const PiecewiseTable exponential(-10, 10, [](double x) { return std::exp(x); }),
        inverse(0, 1, [](double x) { return 1 / (1 + x); });
    const Multiplier by = Multiplier::forTflite(step / (10.0 / 65535));
    return mapRows<int64_t>(input, {result.rank() - 1}, result, [&](auto row, auto out) {
        const int64_t largest = std::ranges::max(row);
        int64_t sum = 0;
        for (size_t i = 0; i < row.size(); ++i)
            sum += out[i] = exponential(rescale<Rounding::Double>(row[i] - largest, by) + INT16_MAX);
        // The sum is 2^k × (1 + fraction).
        const int bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(sum | 1)));
        const int64_t share = inverse((((sum << 31 >> bits) + (1 << 13)) >> 14) - (3 << 15));
        for (int64_t& value : out)
            value = std::clamp<int64_t>((value * share + (int64_t{1} << bits) / 4) >> (bits - 1), 0, INT16_MAX);
    });
}

} // namespace dg::kernels
