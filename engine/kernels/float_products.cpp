#include "engine/kernels/float_products.h"

#include "engine/kernels/movement.h"
#include "engine/kernels/tiles.h"
#include "engine/kernels/vectorized.h"
#include "engine/support/parallel.h"
#include "engine/support/rounding.h"

#include <cstring>

namespace dg::kernels {
namespace {

/// A block of the right-hand matrix this large stays in the second-level cache.
constexpr int64_t kBlockDepth = 384, kBlockColumns = 2 * tiles::kWidestPanel;

/// The right-hand matrix, where it lies: row k starts at `offsets[k]`, and goes on in runs of `run` that are `pitch`
/// apart.
struct Patches {
    std::span<const float> values;
    Ints offsets;
    int64_t columns, run, pitch;
    /// From one matrix of a batch to the next.
    int64_t step;
};

DG_VECTORIZED void packPanel(const Patches& from, int64_t start, std::span<const int64_t> offsets, int64_t column,
                             int64_t width, float* panel) {
    constexpr int64_t kHalf = tiles::kWidestPanel / 2;
    struct Piece {
        int64_t from, to, count;
    } pieces[tiles::kWidestPanel];
    int used = 0;
    for (int64_t at = column, end = std::min(column + width, from.columns); at < end; at += pieces[used++].count)
        pieces[used] = {start + at / from.run * from.pitch + at % from.run, at - column,
                        std::min(from.run - at % from.run, end - at)};
    const int64_t lastSafe = std::ssize(from.values) - pieces[used - 1].from - tiles::kSlack;
    for (const int64_t offset : offsets) {
        const float* row = from.values.data() + offset;
        for (const Piece& piece : std::span(pieces, used)) {
            // A copy of fixed size is faster. The next piece overwrites what it copies too much.
            if (offset > lastSafe) std::copy_n(row + piece.from, piece.count, panel + piece.to);
            else if (piece.count <= 8) std::memcpy(panel + piece.to, row + piece.from, 8 * sizeof(float));
            else if (piece.count <= kHalf) std::memcpy(panel + piece.to, row + piece.from, kHalf * sizeof(float));
            else std::memcpy(panel + piece.to, row + piece.from, 2 * kHalf * sizeof(float));
        }
        panel += width;
    }
}

/// `left` and `start` hold [groups][rows] rows, which the matrices of the batch take in turn. The order of each sum
/// depends only on the depth, so threads cannot change it.
void multiply(const float* left, const float* start, int64_t groups, int64_t rows, const Patches& right,
              std::span<float> result) {
    const int64_t depth = std::ssize(right.offsets), batch = std::ssize(result) / (rows * right.columns);
    const int64_t panel = tiles::floatPanel(), panels = divideUp(right.columns, panel),
                  blocks = divideUp(right.columns, kBlockColumns);
    const int64_t bands =
        batch * blocks >= 4 * availableThreads() ? 1 : std::min<int64_t>(availableThreads(), rows / 32 + 1);
    const int64_t bandRows = roundUp(divideUp(rows, bands), 8),
                  blockDepth = divideUp(depth, divideUp(depth, kBlockDepth));
    parallelRanges(batch * blocks * bands, bandRows * depth * kBlockColumns / 16, [&](int64_t begin, int64_t end) {
        Tensor scratch = Tensor::unfilled({DType::F32, {blockDepth * kBlockColumns + tiles::kSlack}});
        float* packed = scratch.edit<float>().data();
        for (int64_t task = begin; task < end; ++task) {
            const int64_t matrix = task / bands / blocks, block = task / bands % blocks, row = task % bands * bandRows;
            const int64_t column = panels * block / blocks * panel;
            const int64_t width = std::min(panels * (block + 1) / blocks * panel, right.columns) - column;
            const int64_t leftRow = matrix % groups * rows + row;
            for (int64_t k = 0; k < depth && row < rows; k += blockDepth) {
                const auto offsets = std::span(right.offsets).subspan(k, std::min(blockDepth, depth - k));
                for (int64_t j = 0; j < width; j += panel)
                    packPanel(right, matrix * right.step, offsets, column + j, panel, packed + j * std::ssize(offsets));
                tiles::multiplyFloats({left + leftRow * depth + k, depth}, packed,
                                      {std::min(bandRows, rows - row), std::ssize(offsets), width},
                                      k == 0 ? start + leftRow : nullptr,
                                      {&result[(matrix * rows + row) * right.columns + column], right.columns});
            }
        }
    });
}

/// A padded plane, dealt out into one smaller plane for each phase of the stride. What one tap of the kernel meets
/// along a row of the result is then contiguous.
class Phases {
public:
    Phases(const Shape& image, const Window& window) : m_height(image[2]), m_width(image[3]), m_window(window) {
        for (const size_t axis : {0, 1}) {
            const int64_t padded = image[2 + axis] + window.padBefore[axis] + window.padAfter[axis];
            m_stride[axis] = std::min(window.stride[axis], padded);
            m_size[axis] = divideUp(padded, m_stride[axis]);
        }
        for (int64_t y = 0; y < m_height; ++y) m_rowAt.push_back(position(y + window.padBefore[0], 0));
        for (int64_t x = 0; x < std::min(m_stride[1], m_width); ++x)
            m_phaseAt.push_back(position(0, x + window.padBefore[1]));
    }

    bool isPlain() const { return size() == m_height * m_width && m_stride[0] * m_stride[1] == 1; }
    int64_t pitch() const { return m_size[1]; }
    int64_t size() const { return elementCount({m_stride[0], m_stride[1], m_size[0], m_size[1]}); }

    /// Where each tap starts, for this many planes in a row.
    Ints taps(int64_t planes) const {
        Ints offsets;
        for (int64_t y = 0; y < m_window.kernel[0]; ++y)
            for (int64_t x = 0; x < m_window.kernel[1]; ++x)
                offsets.push_back(position(y * m_window.dilation[0], x * m_window.dilation[1]));
        const int64_t count = std::ssize(offsets), step = size();
        for (int64_t i = count; i < planes * count; ++i) offsets.push_back(offsets[i - count] + step);
        return offsets;
    }

    /// Leaves the padding as it is.
    [[gnu::always_inline]] void deal(const float* plane, float* dealt) const {
        const int64_t stride = m_stride[1];
        for (int64_t y = 0; y < m_height; ++y, plane += m_width) {
            for (int64_t phase = 0; phase < std::ssize(m_phaseAt); ++phase) {
                float* out = dealt + m_rowAt[y] + m_phaseAt[phase];
                if (stride == 1) std::copy_n(plane, m_width, out);
                else if (stride == 2)
                    for (int64_t x = 0; x < (m_width - phase + 1) / 2; ++x) out[x] = plane[2 * x + phase];
                else
                    for (int64_t x = phase; x < m_width; x += stride) *out++ = plane[x];
            }
        }
    }

private:
    int64_t position(int64_t y, int64_t x) const {
        return ((y % m_stride[0] * m_stride[1] + x % m_stride[1]) * m_size[0] + y / m_stride[0]) * m_size[1] +
               x / m_stride[1];
    }

    int64_t m_height, m_width, m_stride[2] = {}, m_size[2] = {};
    const Window& m_window;
    Ints m_rowAt, m_phaseAt;
};

void convolveEachPlane(const Tensor& image, const float* weights, const float* bias, const Phases& phases,
                       Tensor& result) {
    const Shape& shape = result.shape();
    const int64_t area = image.shape()[2] * image.shape()[3], repeats = shape[1] / image.shape()[1];
    const int64_t height = shape[2], width = shape[3], covered = (height - 1) * phases.pitch() + width;
    const Ints taps = phases.taps(1);
    const float* in = image.values<float>().data();
    float* out = result.edit<float>().data();
    parallelRanges(shape[0] * shape[1], covered * std::ssize(taps) / 4, [&](int64_t begin, int64_t end) {
        std::vector<float> dealt(phases.size() + tiles::kSlack), sums(covered + tiles::kSlack);
        for (int64_t plane = begin; plane < end; ++plane) {
            const int64_t channel = plane % shape[1];
            phases.deal(in + plane / repeats * area, dealt.data());
            tiles::weighRuns(dealt.data(), taps, weights + channel * std::ssize(taps), bias[channel], covered,
                             sums.data());
            for (int64_t y = 0; y < height; ++y)
                std::copy_n(&sums[y * phases.pitch()], width, out + (plane * height + y) * width);
        }
    });
}

Tensor dealtImage(const Tensor& image, const Phases& phases) {
    if (phases.isPlain()) return image;
    const int64_t planes = image.shape()[0] * image.shape()[1], area = image.count() / planes, size = phases.size();
    Tensor dealt = Tensor::unfilled({DType::F32, {planes, size}});
    const float* in = image.values<float>().data();
    float* out = dealt.edit<float>().data();
    parallelRanges(planes, size, [&](int64_t begin, int64_t end) {
        for (int64_t plane = begin; plane < end; ++plane) {
            std::fill_n(out + plane * size, size, 0.0F);
            phases.deal(in + plane * area, out + plane * size);
        }
    });
    return dealt;
}

/// For so few rows that packing the other matrix would cost more than the product.
Tensor dotProducts(const Tensor& a, const Tensor& b) {
    const int64_t m = a.shape()[0], k = a.shape()[1], n = b.shape()[0];
    Tensor result = Tensor::unfilled({DType::F32, {m, n}});
    const float *rows = a.values<float>().data(), *columns = b.values<float>().data();
    float* out = result.edit<float>().data();
    parallelRanges(n, m * k / 4, [&](int64_t begin, int64_t end) {
        for (int64_t j = begin; j < end; ++j)
            for (int64_t i = 0; i < m; ++i) out[i * n + j] = tiles::dot(rows + i * k, columns + j * k, k);
    });
    return result;
}

} // namespace

Tensor convolve(const Tensor& input, const Tensor& weight, const Tensor& bias, const Window& window, int64_t groups,
                const Shape& shape) {
    const Tensor x = input.to(DType::F32), w = weight.to(DType::F32);
    const Tensor b = bias ? bias.to(DType::F32) : Tensor(Type{DType::F32, {shape[1]}});
    if (elementCount(shape) == 0 || x.count() == 0) return broadcast(b.reshaped({shape[1], 1, 1}), shape);

    Tensor result = Tensor::unfilled({DType::F32, shape});
    const Phases phases(x.shape(), window);
    const int64_t planes = w.shape()[1], columns = shape[2] * shape[3];
    if (planes == 1 && shape[1] < 4 * groups) {
        convolveEachPlane(x, w.values<float>().data(), b.values<float>().data(), phases, result);
    } else {
        const Tensor dealt = dealtImage(x, phases);
        const int64_t run = phases.pitch() == shape[3] ? columns : shape[3];
        multiply(w.values<float>().data(), b.values<float>().data(), groups, shape[1] / groups,
                 {dealt.values<float>(), phases.taps(planes), columns, run, phases.pitch(), planes * phases.size()},
                 result.edit<float>());
    }
    return result;
}

Tensor multiplyMatrices(const Tensor& first, const Tensor& second) {
    const Tensor a = first.to(DType::F32), b = second.to(DType::F32);
    const int64_t m = a.type().size(-2), k = a.type().size(-1), n = b.type().size(-1);
    Type type = a.type();
    type.shape.back() = n;
    if (type.count() == 0 || k == 0) return Tensor(type);

    Tensor result = Tensor::unfilled(type);
    Ints offsets(k);
    for (int64_t row = 0; row < k; ++row) offsets[row] = row * n;
    const std::vector<float> zeros(type.count() / n);
    multiply(a.values<float>().data(), zeros.data(), std::ssize(zeros) / m, m,
             {b.values<float>(), offsets, n, n, n, k * n}, result.edit<float>());
    return result;
}

Tensor multiplyByTransposed(const Tensor& first, const Tensor& second) {
    const Tensor a = first.to(DType::F32), b = second.to(DType::F32);
    if (a.shape()[0] <= 4) return dotProducts(a, b);
    // Whichever is smaller is the one to transpose.
    if (a.shape()[0] * 2 > b.shape()[0]) return multiplyMatrices(a, permute(b, {1, 0}));
    return permute(multiplyMatrices(b, permute(a, {1, 0})), {1, 0});
}

} // namespace dg::kernels
