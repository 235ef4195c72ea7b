#include "engine/kernels/wide_products.h"

#include "engine/kernels/code_runs.h"
#include "engine/kernels/movement.h"
#include "engine/support/error.h"
#include "engine/support/rounding.h"

namespace dg::kernels {

Codes bitsOf(const Tensor& wide, int first, int bits) {
    const bool isHighest = first + bits == 16;
    const int mask = isHighest ? -1 : (1 << bits) - 1, zeroPoint = isHighest ? 0 : INT8_MIN;
    Tensor part = Tensor::unfilled({DType::I8, wide.shape()});
    parallelSweep(wide.count(), 1, [&](int64_t begin, int64_t end) {
        runs::cutParts(&wide.values<int16_t>()[begin], first, mask, zeroPoint, end - begin,
                       &part.edit<int8_t>()[begin]);
    });
    return {part, zeroPoint};
}

bool staysNarrow(const Codes& weight, const Tensor& bias, int64_t channels) {
    const int64_t largestProducts = weight.tensor.count() / channels * 32768 * (128 + std::abs(weight.zeroPoint));
    return largestProducts <= INT32_MAX && (!bias || std::ranges::all_of(bias.ints(), [&](int64_t start) {
               return std::abs(start) <= INT32_MAX - largestProducts;
           }));
}

Tensor convolveWide(decltype(convolveCodes) kernel, const Codes& input, const Codes& weight, const Tensor& bias,
                    const Window& window, const Summed& wanted) {
    const Type& type = wanted.type;
    const int64_t channels = type.shape[3], depth = weight.tensor.count() / channels, count = type.count();
    ensure(input.zeroPoint == 0, "16-bit codes have no zero point");
    // The sums of a part must fit 32 bits, so very long ones go a bit at a time.
    if (depth > 1 << 23) reject("a sum of {} products of 16-bit codes is too long to simulate", depth);
    const int bits = depth <= 1 << 15 ? 8 : 1;
    Tensors parts;
    for (int first = 0; first < 16; first += bits)
        parts.push_back(kernel(bitsOf(input.tensor, first, bits), weight, {}, window, {{DType::I32, type.shape}}));

    const int64_t columns = longRowOf(channels);
    const Ints starts = bias ? broadcast(bias, {columns / channels, channels}).ints() : Ints(columns);
    std::optional<RowRescaler> rescaler;
    if (wanted.then) rescaler.emplace(*wanted.then, DType::I48, type.dtype, columns);
    Tensor result = Tensor::unfilled(type);
    parallelRanges(divideUp(count, columns), 2 * columns, [&](int64_t begin, int64_t end) {
        Ints sums(columns);
        std::vector<const int32_t*> rows;
        for (const Tensor& part : parts) rows.push_back(part.values<int32_t>().data());
        for (int64_t first = begin * columns; first < end * columns; first += columns) {
            const int64_t length = std::min(columns, count - first);
            for (int part = 0; part < std::ssize(rows); part += 2)
                runs::joinParts(rows[part] + first, rows[part + 1] + first, bits, part * bits, length,
                                part == 0 ? starts.data() : sums.data(), sums.data());
            if (rescaler) rescaler->apply(sums.data(), length, result.editBytes() + first * sizeOf(type.dtype));
            else std::copy_n(sums.begin(), length, &result.edit<int64_t>()[first]);
        }
    });
    return result;
}

} // namespace dg::kernels
