#include "engine/kernels/integer_products.h"

#include "engine/kernels/code_runs.h"
#include "engine/kernels/elementwise.h"
#include "engine/kernels/matrix_unit.h"
#include "engine/kernels/movement.h"
#include "engine/kernels/tiles.h"
#include "engine/kernels/vectorized.h"
#include "engine/support/error.h"
#include "engine/support/parallel.h"
#include "engine/support/rounding.h"

#include <utility>

namespace dg::kernels {
namespace {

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
        isPointwise = taps.size() == 1 && shape[1] == height && shape[2] == width;
    }

    /// Rows are counted through the batch.
    int64_t corner(int64_t row, int64_t column) const {
        return row / height * steps[0] + row % height * steps[1] + column * steps[2];
    }

    Tensor padded;
    int64_t height, width, channels;
    Ints steps, taps;
    /// Each pixel is its own window.
    bool isPointwise = false;
};

/// Takes rows of 32-bit sums into the result.
class Sink {
public:
    explicit Sink(const Summed& wanted) : m_wanted(wanted), m_columns(wanted.type.shape[3]) {
        if (wanted.then) m_narrower = Narrower::of(*wanted.then, wanted.type.dtype, m_columns);
        m_result = Tensor::unfilled(m_narrower ? wanted.type : Type{DType::I32, wanted.type.shape});
    }

    /// Where whole rows of sums can go at once, if they need no more work; or else `scratch`.
    int32_t* placeFor(int64_t firstRow, int32_t* scratch) {
        return m_narrower ? scratch : &m_result.edit<int32_t>()[firstRow * m_columns];
    }

    void take(int64_t firstRow, int64_t rows, tiles::Matrix<const int32_t> sums) {
        if (m_narrower)
            return m_narrower->apply(sums, rows,
                                     m_result.editBytes() + firstRow * m_columns * sizeOf(m_result.dtype()));
        int32_t* out = &m_result.edit<int32_t>()[firstRow * m_columns];
        if (out == sums.first) return;
        for (int64_t row = 0; row < rows; ++row) out = std::copy_n(sums.row(row), m_columns, out);
    }

    Tensor finish() const {
        if (m_narrower) return m_result;
        return m_wanted.then ? rescale(m_result, *m_wanted.then, m_wanted.type) : m_result.to(m_wanted.type.dtype);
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
    if (bias) std::ranges::copy(broadcast(bias.to(DType::I32), {count}).values<int32_t>(), starts.begin());
    const auto sums = weightSums.values<int32_t>();
    for (int64_t c = 0; c < count; ++c) starts[c] -= static_cast<int32_t>(zeroPoint) * sums[c];
    return starts;
}

/// How codes are held while they are multiplied. The input's are moved up by `kOffset`. A product takes `kRows` pixels
/// and `kDepth` codes at a time.
struct AsPairs {
    using Input = int16_t;
    using Weight = int16_t;
    static constexpr DType kInput = DType::I16, kWeight = DType::I16;
    static constexpr int64_t kInLane = 2, kOffset = 0, kRows = tiles::kCodeRows, kDepth = kInLane;
    static constexpr void (*kMultiply)(const Input*, const Weight*, tiles::Sizes, const int32_t*,
                                       int32_t*) = tiles::multiplyCodes;
};
struct AsBytes {
    using Input = uint8_t;
    using Weight = int8_t;
    static constexpr DType kInput = DType::U8, kWeight = DType::I8;
    static constexpr int64_t kInLane = 4, kOffset = 128, kRows = tiles::kCodeRows, kDepth = kInLane;
    static constexpr void (*kMultiply)(const Input*, const Weight*, tiles::Sizes, const int32_t*,
                                       int32_t*) = tiles::multiplyCodes;
};
struct AsMatrices : AsBytes {
    static constexpr int64_t kRows = matrix_unit::kRows, kDepth = matrix_unit::kDepth;
    static constexpr auto kMultiply = matrix_unit::multiply;
};

/// The weights in panels, and the sum of each channel's.
template <class Form> Tensors packedWeights(const Codes& weight, int64_t count) {
    constexpr int64_t kInLane = Form::kInLane;
    const int64_t taps = weight.tensor.count() / count, depth = roundUp(taps, Form::kDepth), panel = tiles::codePanel();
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
template <class Form, class Code>
DG_VECTORIZED void gatherPatches(const Image& image, int64_t firstPixel, int64_t count, int64_t tapsInRun,
                                 tiles::Matrix<typename Form::Input> patches) {
    constexpr int64_t kVector = 8 * Form::kInLane;
    const auto held = [](Code code) { return static_cast<typename Form::Input>(code + Form::kOffset); };
    const auto codes = image.padded.values<Code>();
    if (image.isPointwise && patches.pitch == image.channels) {
        std::ranges::transform(codes.subspan(firstPixel * image.channels, count * image.channels), patches.first, held);
        return;
    }
    const int64_t run = tapsInRun * image.channels;
    int64_t row = firstPixel / image.width, column = firstPixel % image.width, corner = image.corner(row, column);
    for (int64_t pixel = 0; pixel < count; ++pixel) {
        auto* __restrict out = patches.row(pixel);
        for (size_t tap = 0; tap < image.taps.size(); tap += tapsInRun, out += run) {
            const int64_t from = corner + image.taps[tap];
            const Code* __restrict in = codes.data() + from;
            if (from + run + kVector > std::ssize(codes)) std::transform(in, in + run, out, held);
            else
                for (int64_t i = 0; i < run; i += kVector)
                    for (int64_t j = 0; j < kVector; ++j) out[i + j] = held(in[i + j]);
        }
        corner = ++column < image.width ? corner + image.steps[2] : image.corner(++row, column = 0);
    }
}

template <class Form, class Code = int8_t>
Tensor convolveAs(const Codes& input, const Codes& weight, const Tensor& bias, const Window& window,
                  const Summed& result) {
    using Input = typename Form::Input;
    constexpr int64_t kRows = Form::kRows, kUsualRows = 64;
    const int64_t count = result.type.shape[3], pixels = result.type.count() / count;
    const Image image(input, window, result.type.shape);
    const Tensors packed = weight.tensor.derived({count, weight.zeroPoint, tiles::codePanel(), Form::kDepth},
                                                 [&] { return packedWeights<Form>(weight, count); });
    const std::vector<int32_t> starts = startsOf(bias, input.zeroPoint + Form::kOffset, packed[1], count);
    const int64_t depth = packed[0].shape()[1], columns = std::ssize(starts);
    // Enough rows to make a pass over the weights pay, in as many equal tiles for each thread.
    const int64_t groups = divideUp(pixels, kRows);
    const int64_t tileCount = std::min(roundUp(divideUp(groups, kUsualRows / kRows), availableThreads()), groups);
    const int64_t tileRows = divideUp(groups, tileCount) * kRows;
    Sink sink(result);
    parallelRanges(tileCount, tileRows * columns * (depth + 32) / 32, [&](int64_t begin, int64_t end) {
        // What lies past a window meets weights of zero.
        Tensor patches = Tensor::unfilled({Form::kInput, {tileRows * depth + tiles::kSlack}});
        Tensor sums = Tensor::unfilled({DType::I32, {tileRows, columns}});
        for (int64_t tile = begin; tile < end; ++tile) {
            const int64_t first = groups * tile / tileCount * kRows;
            const int64_t rows = std::min(groups * (tile + 1) / tileCount * kRows, pixels) - first;
            gatherPatches<Form, Code>(image, first, rows, window.dilation[1] == 1 ? window.kernel[1] : 1,
                                      {patches.edit<Input>().data(), depth});
            int32_t* place = sums.edit<int32_t>().data();
            if (columns == count && rows % kRows == 0) place = sink.placeFor(first, place);
            Form::kMultiply(patches.values<Input>().data(), packed[0].values<typename Form::Weight>().data(),
                            {roundUp(rows, kRows), depth, columns}, starts.data(), place);
            sink.take(first, rows, {place, columns});
        }
    });
    return sink.finish();
}

/// `bits` bits of each 16-bit code from bit `first` on, as 8-bit codes. Only the highest bits have a sign.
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

/// Whether no sum of 16-bit codes can pass 32 bits.
bool staysNarrow(const Codes& weight, const Tensor& bias, int64_t channels) {
    const int64_t largestProducts = weight.tensor.count() / channels * 32768 * (128 + std::abs(weight.zeroPoint));
    return largestProducts <= INT32_MAX && (!bias || std::ranges::all_of(bias.ints(), [&](int64_t start) {
               return std::abs(start) <= INT32_MAX - largestProducts;
           }));
}

/// Other 16-bit codes are multiplied a byte at a time, by a `kernel` for 8-bit ones, and the sums put together in 64
/// bits.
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

/// Each weight, less its zero point, in the low half of a word; and the sum of each channel's.
Tensors depthwiseWeights(const Codes& weight, int64_t count) {
    Tensor words = Tensor::unfilled({DType::I32, {weight.tensor.count()}}), sums(Type{DType::I32, {count}});
    const auto in = weight.tensor.values<int8_t>();
    const auto out = words.edit<int32_t>(), totals = sums.edit<int32_t>();
    for (int64_t i = 0; i < std::ssize(in); ++i) {
        const auto centred = static_cast<int32_t>(in[i] - weight.zeroPoint);
        out[i] = centred & 0xFFFF;
        totals[i % count] += centred;
    }
    return {words, sums};
}

} // namespace

Tensor convolveCodes(const Codes& input, const Codes& weight, const Tensor& bias, const Window& window,
                     const Summed& result) {
    const Type& type = result.type;
    if (type.count() == 0) return Tensor(type);
    if (input.tensor.dtype() == DType::I16)
        return staysNarrow(weight, bias, type.shape[3])
                   ? convolveAs<AsPairs, int16_t>(input, weight, bias, window, result)
                   : convolveWide(convolveCodes, input, weight, bias, window, result);
    // Less its zero point, a weight may not fit a byte.
    if (weight.zeroPoint != 0 || !tiles::multipliesBytes())
        return convolveAs<AsPairs>(input, weight, bias, window, result);
    const bool fillsMatrices = weight.tensor.count() / type.shape[3] >= matrix_unit::kDepth;
    return (fillsMatrices && matrix_unit::isAvailable() ? convolveAs<AsMatrices>
                                                        : convolveAs<AsBytes>)(input, weight, bias, window, result);
}

Tensor convolveCodesDepthwise(const Codes& input, const Codes& weight, const Tensor& bias, const Window& window,
                              const Summed& result) {
    const Type& type = result.type;
    if (type.count() == 0) return Tensor(type);
    const bool isWide = input.tensor.dtype() == DType::I16;
    if (isWide && !staysNarrow(weight, bias, type.shape[3]))
        return convolveWide(convolveCodesDepthwise, input, weight, bias, window, result);
    const int64_t count = type.shape[3];
    Codes spread = input;
    if (const Shape shape = input.tensor.shape(); shape[3] != count)
        spread.tensor =
            broadcast(input.tensor.reshaped({input.tensor.count(), 1}), {input.tensor.count(), count / shape[3]})
                .reshaped({shape[0], shape[1], shape[2], count});
    const Image image(spread, window, type.shape);
    const Tensors packed =
        weight.tensor.derived({count, weight.zeroPoint}, [&] { return depthwiseWeights(weight, count); });
    const auto weights = packed[0].values<int32_t>();
    const std::vector<int32_t> starts = startsOf(bias, input.zeroPoint, packed[1], count);
    Sink sink(result);
    parallelRanges(type.shape[0] * image.height, image.width * std::ssize(weights) / 4,
                   [&](int64_t begin, int64_t end) {
                       Tensor sums = Tensor::unfilled({DType::I32, {image.width, count}});
                       for (int64_t row = begin; row < end; ++row) {
                           int32_t* place = sink.placeFor(row * image.width, sums.edit<int32_t>().data());
                           const auto weigh = [&]<class Code>(Code) {
                               const tiles::Pixels<Code> pixels{&image.padded.values<Code>()[image.corner(row, 0)],
                                                                image.width, image.steps[2], count};
                               tiles::weighChannels(pixels, image.taps, weights.data(), starts.data(), place);
                           };
                           if (isWide) weigh(int16_t{});
                           else weigh(int8_t{});
                           sink.take(row * image.width, image.width, {place, count});
                       }
                   });
    return sink.finish();
}

Tensor multiplyCodes(const Codes& input, const Codes& weight, const Tensor& bias, DType accumulator) {
    if (weight.tensor.dtype() == DType::I16) {
        ensure(weight.zeroPoint == 0, "16-bit codes have no zero point");
        const Tensor low = multiplyCodes(input, bitsOf(weight.tensor, 0, 8), bias, accumulator),
                     high = multiplyCodes(input, bitsOf(weight.tensor, 8, 8), {}, accumulator);
        return zip<int64_t>(low, high, low.type(), [](int64_t a, int64_t b) { return a + 256 * b; });
    }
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
