#include "engine/kernels/integer_products.h"

#include "engine/kernels/code_tiles.h"
#include "engine/kernels/elementwise.h"
#include "engine/kernels/matrix_unit.h"
#include "engine/kernels/movement.h"
#include "engine/kernels/sum_sink.h"
#include "engine/kernels/vectorized.h"
#include "engine/kernels/wide_products.h"
#include "engine/support/error.h"
#include "engine/support/parallel.h"
#include "engine/support/rounding.h"

#include <cstring>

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

/// How codes are held while they are multiplied. The input's are moved up by `kOffset`. A product takes `kRows` pixels
/// and `kDepth` codes at a time.
struct AsPairs {
    using Input = int16_t;
    using Weight = int16_t;
    static constexpr DType kInput = DType::I16, kWeight = DType::I16;
    static constexpr int64_t kInLane = 2, kOffset = 0, kRows = tiles::kCodeRows, kDepth = kInLane;

    static void multiply(const Input* left, const Weight* panels, tiles::Sizes sizes, const int32_t* start,
                         const narrowing::Destination& to) {
        tiles::multiplyCodes(tiles::Lane::Pair, left, panels, {sizes.rows, sizes.depth / kInLane, sizes.columns}, start,
                             to);
    }
};
struct AsBytes {
    using Input = uint8_t;
    using Weight = int8_t;
    static constexpr DType kInput = DType::U8, kWeight = DType::I8;
    static constexpr int64_t kInLane = 4, kOffset = 128, kRows = tiles::kCodeRows, kDepth = kInLane;

    static void multiply(const Input* left, const Weight* panels, tiles::Sizes sizes, const int32_t* start,
                         const narrowing::Destination& to) {
        tiles::multiplyCodes(tiles::Lane::Bytes, left, panels, {sizes.rows, sizes.depth / kInLane, sizes.columns},
                             start, to);
    }
};
struct AsMatrices : AsBytes {
    static constexpr int64_t kRows = matrix_unit::kRows, kDepth = matrix_unit::kDepth;

    static void multiply(const Input* left, const Weight* panels, tiles::Sizes sizes, const int32_t* start,
                         const narrowing::Destination& to) {
        const tiles::Sizes whole{roundUp(sizes.rows, kRows), sizes.depth, roundUp(sizes.columns, tiles::codePanel())};
        Tensor sums = Tensor::unfilled({DType::I32, {whole.rows, whole.columns}});
        matrix_unit::multiply(left, panels, whole, start, sums.edit<int32_t>().data());
        narrowing::narrow({sums.values<int32_t>().data(), whole.columns}, sizes.rows, sizes.columns, to);
    }
};

/// Takes the zero point from each weight, and gives the sum of what is left.
template <class Weight>
DG_VECTORIZED int32_t centre(std::span<const int8_t> codes, int64_t zeroPoint, Weight* __restrict out) {
    int32_t sum = 0;
    for (size_t i = 0; i < codes.size(); ++i) sum += out[i] = static_cast<Weight>(codes[i] - zeroPoint);
    return sum;
}

/// Copies 32-bit lanes to places that are `pitch` lanes apart.
void spreadLanes(const void* from, int64_t count, void* to, int64_t pitch) {
    for (int64_t i = 0; i < count; ++i)
        std::memcpy(static_cast<char*>(to) + 4 * i * pitch, static_cast<const char*>(from) + 4 * i, 4);
}

/// The weights in panels, and the sum of each channel's.
template <class Form> Tensors packedWeights(const Codes& weight, int64_t count) {
    using Weight = typename Form::Weight;
    constexpr int64_t kInLane = Form::kInLane;
    const int64_t taps = weight.tensor.count() / count, depth = roundUp(taps, Form::kDepth), panel = tiles::codePanel();
    Tensor panels(Type{Form::kWeight, {roundUp(count, panel), depth}}), sums(Type{DType::I32, {count}});
    const auto in = weight.tensor.values<int8_t>();
    const auto out = panels.edit<Weight>();
    parallelRanges(divideUp(count, panel), panel * taps / 4, [&](int64_t begin, int64_t end) {
        std::vector<Weight> centred(depth);
        for (int64_t c = begin * panel; c < std::min(end * panel, count); ++c) {
            sums.edit<int32_t>()[c] = centre(in.subspan(c * taps, taps), weight.zeroPoint, centred.data());
            Weight* column = out.data() + c / panel * panel * depth + c % panel * kInLane;
            spreadLanes(centred.data(), depth / kInLane, column, panel);
        }
    });
    return {panels, sums};
}

template <class Form, int64_t count, class Code>
[[gnu::always_inline]] inline void holdVector(const Code* __restrict codes, typename Form::Input* __restrict out) {
#pragma GCC unroll 1
    for (int64_t i = 0; i < count; ++i) out[i] = static_cast<typename Form::Input>(codes[i] + Form::kOffset);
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
    // Copies, which the stores cannot alias.
    const std::span<const int64_t> taps = image.taps;
    const int64_t run = tapsInRun * image.channels, width = image.width, step = image.steps[2];
    const int64_t lastFullCorner = std::ssize(codes) - taps.back() - image.channels - kVector;
    int64_t row = firstPixel / width, column = firstPixel % width, corner = image.corner(row, column);
    for (int64_t pixel = 0; pixel < count; ++pixel) {
        auto* out = patches.row(pixel);
        for (size_t tap = 0; tap < taps.size(); tap += tapsInRun, out += run) {
            const Code* in = codes.data() + corner + taps[tap];
            if (corner > lastFullCorner) std::transform(in, in + run, out, held);
            else
                for (int64_t i = 0; i < run; i += kVector) holdVector<Form, kVector>(in + i, out + i);
        }
        corner = ++column < width ? corner + step : image.corner(++row, column = 0);
    }
}

template <class Form, class Code = int8_t>
Tensor convolveAs(const Codes& input, const Codes& weight, const Tensor& bias, const Window& window,
                  const Summed& result) {
    using Input = typename Form::Input;
    constexpr int64_t kRows = Form::kRows, kUsualRows = 64 / kRows * kRows;
    const int64_t count = result.type.shape[3], pixels = result.type.count() / count;
    const Image image(input, window, result.type.shape);
    const Tensors packed = weight.tensor.derived({count, weight.zeroPoint, tiles::codePanel(), Form::kDepth},
                                                 [&] { return packedWeights<Form>(weight, count); });
    const std::vector<int32_t> starts = startsOf(bias, input.zeroPoint + Form::kOffset, packed[1]);
    const int64_t depth = packed[0].shape()[1], panel = tiles::codePanel(), panels = divideUp(count, panel);
    const auto* weights = packed[0].values<typename Form::Weight>().data();
    const SumSink sink(result);
    const auto multiply = [&](int64_t firstRow, int64_t endRow, int64_t column, int64_t endColumn) {
        // Enough rows to make a pass over the weights pay, in equal tiles.
        const int64_t tileCount = divideUp(endRow - firstRow, kUsualRows);
        const int64_t tileRows = roundUp(divideUp(endRow - firstRow, tileCount), kRows);
        // What lies past a window meets weights of zero.
        Tensor room = Tensor::unfilled({Form::kInput, {tileRows * depth + tiles::kSlack}});
        Input* patches = room.edit<Input>().data();
        for (int64_t first = firstRow; first < endRow; first += tileRows) {
            const int64_t rows = std::min(tileRows, endRow - first);
            gatherPatches<Form, Code>(image, first, rows, window.dilation[1] == 1 ? window.kernel[1] : 1,
                                      {patches, depth});
            Form::multiply(patches, weights + column * depth, {rows, depth, endColumn - column}, &starts[column],
                           sink.destination().at(first, column));
        }
    };
    // Threads share out the rows or, where those are few, the weights.
    const int64_t groups = divideUp(pixels, kRows), cyclesPerTile = kRows * panel * (depth + 48) / 128;
    if (pixels <= kUsualRows && panels >= groups)
        parallelRanges(panels, groups * cyclesPerTile, [&](int64_t begin, int64_t end) {
            multiply(0, pixels, begin * panel, std::min(end * panel, count));
        });
    else
        parallelRanges(groups, panels * cyclesPerTile, [&](int64_t begin, int64_t end) {
            multiply(begin * kRows, std::min(end * kRows, pixels), 0, count);
        });
    return sink.finish();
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
