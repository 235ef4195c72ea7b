#include "engine/kernels/code_pools.h"

#include "engine/kernels/code_runs.h"

namespace dg::kernels {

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
