#pragma once

#include "engine/ir/tensor.h"
#include "engine/support/parallel.h"

#include <algorithm>

// The geometry of convolutions and pools.
namespace dg::kernels {

/// How a convolution or a pool slides. Each list is {height, width}.
struct Window {
    Ints kernel{1, 1}, stride{1, 1}, dilation{1, 1}, padBefore{0, 0}, padAfter{0, 0};
    bool roundsUp = false;

    int64_t extent(size_t axis) const { return (kernel[axis] - 1) * dilation[axis] + 1; }
    bool pads() const { return padBefore != Ints{0, 0} || padAfter != Ints{0, 0}; }
    /// For a pool: rejects padding so wide that a window could hold nothing else.
    void requireNarrowPadding() const;
    /// Rejects a window that is malformed, or does not fit the input.
    int64_t outputSize(size_t axis, int64_t inputSize) const;
    /// How much of the padded input lies past the last window; negative if that window overhangs it.
    int64_t leftOver(size_t axis, int64_t inputSize) const {
        return inputSize + padBefore[axis] + padAfter[axis] - (outputSize(axis, inputSize) - 1) * stride[axis] -
               extent(axis);
    }
};

/// The input positions that one output position covers along one axis.
struct Span {
    int64_t begin, end, step;
    /// Positions in the padding count too.
    int64_t paddedCount;

    int64_t count() const { return std::max<int64_t>((end - begin + step - 1) / step, 0); }
};
using Spans = std::vector<Span>;

Spans windowSpans(const Window& window, size_t axis, int64_t inputSize);
Spans adaptiveSpans(int64_t inputSize, int64_t outputSize);

/// Pools values laid out as [outer, height, width, inner], which covers both NCHW and NHWC.
/// `fold(accumulator, value, position)` takes in a value, and `finish(accumulator, rows, columns)` gives the result.
template <class In, class Out, class Accumulator, class Fold, class Finish>
void pool(std::span<const In> input, std::span<Out> output, const Shape& layout, const Spans& rows,
          const Spans& columns, Accumulator initial, Fold fold, Finish finish) {
    const int64_t height = layout[1], width = layout[2], inner = layout[3];
    const int64_t count = std::ssize(rows), line = std::ssize(columns) * inner;
    parallelRanges(layout[0] * count, line * 4, [&](int64_t begin, int64_t end) {
        std::vector<Accumulator> accumulators(inner);
        Out* out = output.data() + begin * line;
        for (int64_t index = begin; index < end; ++index) {
            const In* plane = input.data() + index / count * height * width * inner;
            const Span row = rows[index % count];
            for (const Span column : columns) {
                const auto foldWindow = [&](Accumulator* __restrict first, int64_t size) {
                    std::fill_n(first, size, initial);
                    for (int64_t y = row.begin; y < row.end; y += row.step)
                        for (int64_t x = column.begin; x < column.end; x += column.step)
                            for (int64_t i = 0; i < size; ++i)
                                fold(first[i], plane[(y * width + x) * size + i], y * width + x);
                    out = std::transform(first, first + size, out,
                                         [&](const Accumulator& folded) { return finish(folded, row, column); });
                };
                // A lone accumulator can stay in a register.
                if (Accumulator lone = initial; inner == 1) foldWindow(&lone, 1);
                else foldWindow(accumulators.data(), inner);
            }
        }
    });
}

} // namespace dg::kernels
