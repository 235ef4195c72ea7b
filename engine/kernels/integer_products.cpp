#include "engine/kernels/integer_products.h"

#include "engine/kernels/movement.h"
#include "engine/kernels/tiles.h"
#include "engine/kernels/vectorized.h"
#include "engine/support/parallel.h"
#include "engine/support/rounding.h"

#include <utility>

namespace dg::kernels {
namespace {

using tiles::kCodeRows;

/// The input, padded with its zero point, and where the windows lie in it.
struct Image {
    Image(const Codes& input, const Window& window, const Shape& result)
        : padded(input.tensor), height(result[1]), width(result[2]), channels(padded.shape()[3]) {
        Shape shape = padded.shape();
        for (const size_t axis : {0, 1}) shape[axis + 1] += window.padBefore[axis] + window.padAfter[axis];
        if (window.pads())
            padded = pad(padded, {0, window.padBefore[0], window.padBefore[1], 0}, shape,
                         Tensor::ofInts(padded.dtype(), {input.zeroPoint}));
        const Ints strides = contiguousStrides(shape);
        steps = {strides[0], window.stride[0] * strides[1], window.stride[1] * channels};
        for (int64_t y = 0; y < window.kernel[0]; ++y)
            for (int64_t x = 0; x < window.kernel[1]; ++x)
                taps.push_back(y * window.dilation[0] * strides[1] + x * window.dilation[1] * channels);
    }

    /// Rows are counted through the batch.
    int64_t corner(int64_t row, int64_t column) const {
        return row / height * steps[0] + row % height * steps[1] + column * steps[2];
    }

    Tensor padded;
    int64_t height, width, channels;
    Ints steps, taps;
};

/// Takes rows of 32-bit sums into the result.
class Sink {
public:
    explicit Sink(const Summed& wanted) : m_wanted(wanted), m_columns(wanted.type.shape[3]) {
        if (wanted.then) m_narrower = Narrower::of(*wanted.then, wanted.type.dtype, m_columns);
        m_result = Tensor::unfilled(m_narrower ? wanted.type : Type{DType::I32, wanted.type.shape});
    }

    void take(int64_t firstRow, int64_t rows, tiles::Matrix<const int32_t> sums) {
        if (m_narrower) return m_narrower->apply(sums, rows, &m_result.edit<int8_t>()[firstRow * m_columns]);
        int32_t* out = &m_result.edit<int32_t>()[firstRow * m_columns];
        for (int64_t row = 0; row < rows; ++row) out = std::copy_n(sums.row(row), m_columns, out);
    }

    Tensor finish() const {
        return m_wanted.then && !m_narrower ? rescale(m_result, *m_wanted.then, m_wanted.type) : m_result;
    }

private:
    const Summed& m_wanted;
    int64_t m_columns;
    std::optional<Narrower> m_narrower;
    Tensor m_result;
};

/// The bias, less what the input's zero point adds to each sum.
std::vector<int32_t> startsOf(const Tensor& bias, int64_t zeroPoint, const Tensor& weightSums, int64_t count) {
    std::vector<int32_t> starts(roundUp(count, tiles::codePanel()));
    if (bias) std::ranges::copy(broadcast(bias, {count}).values<int32_t>(), starts.begin());
    const auto sums = weightSums.values<int32_t>();
    for (int64_t c = 0; c < count; ++c) starts[c] -= static_cast<int32_t>(zeroPoint) * sums[c];
    return starts;
}

/// How codes are held while they are multiplied. The input's are moved up by `kOffset`.
struct AsPairs {
    using Input = int16_t;
    using Weight = int16_t;
    static constexpr DType kInput = DType::I16, kWeight = DType::I16;
    static constexpr int64_t kInLane = 2, kOffset = 0;
};
struct AsBytes {
    using Input = uint8_t;
    using Weight = int8_t;
    static constexpr DType kInput = DType::U8, kWeight = DType::I8;
    static constexpr int64_t kInLane = 4, kOffset = 128;
};

/// The weights in panels, and the sum of each channel's.
template <class Form> Tensors packedWeights(const Codes& weight, int64_t count) {
    constexpr int64_t kInLane = Form::kInLane;
    const int64_t taps = weight.tensor.count() / count, depth = roundUp(taps, kInLane), panel = tiles::codePanel();
    Tensor panels(Type{Form::kWeight, {roundUp(count, panel), depth}}), sums(Type{DType::I32, {count}});
    const auto in = weight.tensor.values<int8_t>();
    const auto out = panels.edit<typename Form::Weight>();
    parallelRanges(divideUp(count, panel), panel * taps, [&](int64_t begin, int64_t end) {
        for (int64_t c = begin * panel; c < std::min(end * panel, count); ++c) {
            auto* column = out.data() + c / panel * panel * depth + c % panel * kInLane;
            int32_t sum = 0;
            for (int64_t k = 0; k < taps; ++k)
                sum += column[(k & -kInLane) * panel + (k & (kInLane - 1))] =
                    static_cast<typename Form::Weight>(in[c * taps + k] - weight.zeroPoint);
            sums.edit<int32_t>()[c] = sum;
        }
    });
    return {panels, sums};
}

/// Lays the windows of `count` pixels out as rows, which need slack. Taps that follow each other are one `run`.
template <class Form>
DG_VECTORIZED void gatherPatches(const Image& image, int64_t firstPixel, int64_t count, int64_t tapsInRun,
                                 tiles::Matrix<typename Form::Input> patches) {
    constexpr int64_t kVector = 8 * Form::kInLane;
    const auto held = [](int8_t code) { return static_cast<typename Form::Input>(code + Form::kOffset); };
    const auto codes = image.padded.values<int8_t>();
    const int64_t run = tapsInRun * image.channels;
    int64_t row = firstPixel / image.width, column = firstPixel % image.width, corner = image.corner(row, column);
    for (int64_t pixel = 0; pixel < count; ++pixel) {
        auto* __restrict out = patches.row(pixel);
        for (size_t tap = 0; tap < image.taps.size(); tap += tapsInRun, out += run) {
            const int64_t from = corner + image.taps[tap];
            const int8_t* __restrict in = codes.data() + from;
            if (from + run + kVector > std::ssize(codes)) std::transform(in, in + run, out, held);
            else
                for (int64_t i = 0; i < run; i += kVector)
                    for (int64_t j = 0; j < kVector; ++j) out[i + j] = held(in[i + j]);
        }
        corner = ++column < image.width ? corner + image.steps[2] : image.corner(++row, column = 0);
    }
}

template <class Form>
Tensor convolveAs(const Codes& input, const Codes& weight, const Tensor& bias, const Window& window,
                  const Summed& result) {
    using Input = typename Form::Input;
    const int64_t count = result.type.shape[3], pixels = result.type.count() / count;
    const Image image(input, window, result.type.shape);
    const Tensors packed = weight.tensor.derived({count, weight.zeroPoint, tiles::codePanel(), Form::kInLane},
                                                 [&] { return packedWeights<Form>(weight, count); });
    const std::vector<int32_t> starts = startsOf(bias, input.zeroPoint + Form::kOffset, packed[1], count);
    const int64_t depth = packed[0].shape()[1], columns = std::ssize(starts);
    // Enough rows to make a pass over the weights pay, in as many equal tiles for each thread.
    const int64_t groups = divideUp(pixels, kCodeRows);
    const int64_t tileCount = std::min(roundUp(divideUp(groups, 8), availableThreads()), groups);
    const int64_t tileRows = divideUp(groups, tileCount) * kCodeRows;
    Sink sink(result);
    parallelRanges(tileCount, tileRows * columns * (depth + 32) / 32, [&](int64_t begin, int64_t end) {
        Tensor patches(Type{Form::kInput, {tileRows * depth + tiles::kSlack}});
        Tensor sums = Tensor::unfilled({DType::I32, {tileRows, columns}});
        for (int64_t tile = begin; tile < end; ++tile) {
            const int64_t first = groups * tile / tileCount * kCodeRows;
            const int64_t rows = std::min(groups * (tile + 1) / tileCount * kCodeRows, pixels) - first;
            gatherPatches<Form>(image, first, rows, window.dilation[1] == 1 ? window.kernel[1] : 1,
                                {patches.edit<Input>().data(), depth});
            tiles::multiplyCodes(patches.values<Input>().data(), packed[0].values<typename Form::Weight>().data(),
                                 {roundUp(rows, kCodeRows), depth, columns}, starts.data(),
                                 sums.edit<int32_t>().data());
            sink.take(first, rows, {sums.values<int32_t>().data(), columns});
        }
    });
    return sink.finish();
}

/// For 16-bit codes, whose sums need more than 32 bits. `add(window, sums)` adds one pixel's products to the bias.
Tensor wideSums(const Image& image, const Tensor& bias, const Type& type, const auto& add) {
    const int64_t count = type.shape[3];
    Tensor result = Tensor::unfilled(type);
    const Ints starts = bias ? broadcast(bias, {count}).ints() : Ints(count);
    parallelFor(type.shape[0] * image.height, [&](int64_t row) {
        for (int64_t column = 0; column < image.width; ++column) {
            int64_t* sums = &result.edit<int64_t>()[(row * image.width + column) * count];
            std::ranges::copy(starts, sums);
            add(image.padded.values<int16_t>().data() + image.corner(row, column), sums);
        }
    });
    return result;
}

DG_VECTORIZED int64_t wideDot(const int16_t* a, const int16_t* b, int64_t count) {
    int64_t sum = 0;
    for (int64_t i = 0; i < count; ++i) sum += a[i] * b[i];
    return sum;
}

Tensor centred(const Codes& codes, DType dtype) {
    Tensor result = Tensor::unfilled({DType::I32, codes.tensor.shape()});
    std::ranges::transform(codes.tensor.to(DType::I32).values<int32_t>(), result.edit<int32_t>().begin(),
                           [&](int32_t code) { return static_cast<int32_t>(code - codes.zeroPoint); });
    return result.to(dtype);
}

} // namespace

Tensor convolveCodes(const Codes& input, const Codes& weight, const Tensor& bias, const Window& window,
                     const Summed& result) {
    const Type& type = result.type;
    if (type.count() == 0) return Tensor(type);
    const int64_t count = type.shape[3];
    if (type.dtype == DType::I48) {
        const Image image({centred(input, DType::I16)}, window, type.shape);
        const Tensor filters = centred(weight, DType::I16);
        return wideSums(image, bias, type, [&](const int16_t* corner, int64_t* sums) {
            const int16_t* weights = filters.values<int16_t>().data();
            for (int64_t c = 0; c < count; ++c)
                for (const int64_t tap : image.taps) {
                    sums[c] += wideDot(corner + tap, weights, image.channels);
                    weights += image.channels;
                }
        });
    }

    // Less its zero point, a weight may not fit a byte.
    const bool asBytes = weight.zeroPoint == 0 && tiles::multipliesBytes();
    return (asBytes ? convolveAs<AsBytes> : convolveAs<AsPairs>)(input, weight, bias, window, result);
}

Tensor convolveCodesDepthwise(const Codes& input, const Codes& weight, const Tensor& bias, const Window& window,
                              const Summed& result) {
    const Type& type = result.type;
    if (type.count() == 0) return Tensor(type);
    const int64_t count = type.shape[3];
    Codes spread = input;
    if (const Shape shape = input.tensor.shape(); shape[3] != count)
        spread.tensor =
            broadcast(input.tensor.reshaped({input.tensor.count(), 1}), {input.tensor.count(), count / shape[3]})
                .reshaped({shape[0], shape[1], shape[2], count});
    const Tensor filters = centred(weight, DType::I32);
    const auto weights = filters.values<int32_t>();
    if (type.dtype == DType::I48) {
        const Image image({centred(spread, DType::I16)}, window, type.shape);
        return wideSums(image, bias, type, [&](const int16_t* corner, int64_t* sums) {
            for (size_t t = 0; t < image.taps.size(); ++t)
                for (int64_t c = 0; c < count; ++c) sums[c] += corner[image.taps[t] + c] * weights[t * count + c];
        });
    }

    const Image image(spread, window, type.shape);
    Tensor weightSums(Type{DType::I32, {count}});
    const auto totals = weightSums.edit<int32_t>();
    for (size_t first = 0; first < weights.size(); first += count)
        std::ranges::transform(totals, weights.subspan(first, count), totals.begin(), std::plus());
    const std::vector<int32_t> starts = startsOf(bias, input.zeroPoint, weightSums, count);
    std::vector<int32_t> lowHalves(weights.size());
    std::ranges::transform(weights, lowHalves.begin(), [](int32_t weight) { return weight & 0xFFFF; });
    Sink sink(result);
    parallelRanges(
        type.shape[0] * image.height, image.width * std::ssize(weights) / 4, [&](int64_t begin, int64_t end) {
            Tensor sums = Tensor::unfilled({DType::I32, {image.width, count}});
            for (int64_t row = begin; row < end; ++row) {
                tiles::weighChannels(
                    {&image.padded.values<int8_t>()[image.corner(row, 0)], image.width, image.steps[2], count},
                    image.taps, lowHalves.data(), starts.data(), sums.edit<int32_t>().data());
                sink.take(row * image.width, image.width, {sums.values<int32_t>().data(), count});
            }
        });
    return sink.finish();
}

Tensor multiplyCodes(const Codes& input, const Codes& weight, const Tensor& bias, DType accumulator) {
    const int64_t rows = input.tensor.shape()[0], depth = input.tensor.shape()[1], count = weight.tensor.shape()[0];
    const Codes pixels{input.tensor.reshaped({1, rows, 1, depth}), input.zeroPoint};
    return convolveCodes(pixels, weight, bias, Window{}, {{accumulator, {1, rows, 1, count}}}).reshaped({rows, count});
}

Tensor multiplyBatches(const Codes& a, const Codes& b, DType accumulator) {
    const Tensor columns = permute(b.tensor, {0, 2, 1});
    const Type result{accumulator, {columns.shape()[0], a.tensor.shape()[1], columns.shape()[1]}};
    const auto matrix = [](const Tensor& batch, int64_t index) {
        return slice(batch, 0, index, 1).reshaped({batch.shape()[1], batch.shape()[2]});
    };
    Tensors products;
    for (int64_t index = 0; index < result.size(0); ++index)
        products.push_back(multiplyCodes({matrix(a.tensor, index), a.zeroPoint}, {matrix(columns, index), b.zeroPoint},
                                         {}, accumulator)
                               .reshaped({1, result.size(1), result.size(2)}));
    return concat(products, 0, result);
}

} // namespace dg::kernels
