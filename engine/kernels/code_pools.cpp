#include "engine/kernels/code_pools.h"

#include "engine/kernels/code_runs.h"
#include "engine/kernels/rows.h"
#include "engine/kernels/vectorized.h"

#include <utility>

namespace dg::kernels {
namespace {

/// Sums of 256 bytes fit 16 bits.
DG_VECTORIZED void addColumns(const int8_t* codes, int64_t rows, int64_t columns, int64_t* sums) {
    std::vector<int16_t> room(columns);
    int16_t* __restrict parts = room.data();
    for (int64_t first = 0; first < rows; first += 256) {
        for (int64_t row = first; row < std::min(first + 256, rows); ++row)
            for (int64_t c = 0; c < columns; ++c) parts[c] = static_cast<int16_t>(parts[c] + codes[row * columns + c]);
        for (int64_t c = 0; c < columns; ++c) sums[c] += std::exchange(parts[c], 0);
    }
}

} // namespace

Tensor averagePoolCodes(const Tensor& image, const Window& window, const Type& result) {
    const Shape& shape = image.shape();
    const auto average = [](int64_t sum, Span rows, Span columns) {
        const int64_t count = rows.count() * columns.count();
        return static_cast<int8_t>((sum > 0 ? sum + count / 2 : sum - count / 2) / count);
    };
    Tensor averages(result);
    pool(
        image.values<int8_t>(), averages.edit<int8_t>(), shape, windowSpans(window, 0, shape[1]),
        windowSpans(window, 1, shape[2]), int64_t{0}, [](int64_t& sum, int8_t code, int64_t) { sum += code; }, average);
    return averages;
}

Tensor sumCodes(const Tensor& codes, const Ints& axes) {
    const Shape& shape = codes.shape();
    const Type type{DType::I64, {elementCount(reducedShape(shape, axes, /*keepAxes=*/false))}};
    const bool areAdjacent = !axes.empty() && axes.back() - axes.front() + 1 == std::ssize(axes);
    const int64_t columns = areAdjacent ? contiguousStrides(shape)[axes.back()] : 1;
    Tensor result(type);
    const auto sums = result.edit<int64_t>();
    if (columns > 1) {
        const int64_t rows = codes.count() / type.count();
        for (int64_t first = 0; first < type.count(); first += columns)
            addColumns(&codes.values<int8_t>()[first * rows], rows, columns, &sums[first]);
    } else {
        const Rows rows(codes, axes);
        for (int64_t i = 0; i < rows.count(); ++i) sums[i] = sumOf(rows.row<int8_t>(i));
    }
    return result;
}

/// Down whole rows first, which are long runs, and then across.
Tensor maxPoolCodes(const Tensor& image, const Window& window, const Type& type) {
    const int64_t height = image.shape()[1], channels = image.shape()[3], line = image.shape()[2] * channels;
    const Spans rows = windowSpans(window, 0, height), columns = windowSpans(window, 1, image.shape()[2]);
    Tensor result = Tensor::unfilled(type);
    parallelRanges(type.size(0) * std::ssize(rows), line, [&](int64_t begin, int64_t end) {
        std::vector<int8_t> best;
        int8_t* out = result.edit<int8_t>().data() + begin * std::ssize(columns) * channels;
        for (int64_t index = begin; index < end; ++index) {
            const int8_t* plane = image.values<int8_t>().data() + index / std::ssize(rows) * height * line;
            const Span row = rows[index % std::ssize(rows)];
            best.assign(line, INT8_MIN);
            for (int64_t y = row.begin; y < row.end; y += row.step) runs::raiseTo(plane + y * line, line, best.data());
            std::fill_n(out, std::ssize(columns) * channels, INT8_MIN);
            for (const Span column : columns) {
                for (int64_t x = column.begin; x < column.end; x += column.step)
                    runs::raiseTo(best.data() + x * channels, channels, out);
                out += channels;
            }
        }
    });
    return result;
}

} // namespace dg::kernels
