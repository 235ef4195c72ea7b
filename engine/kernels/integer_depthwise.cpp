#include "engine/kernels/code_tiles.h"
#include "engine/kernels/integer_products.h"
#include "engine/kernels/movement.h"
#include "engine/kernels/sum_sink.h"
#include "engine/kernels/wide_products.h"
#include "engine/support/rounding.h"

// A lane holds one channel's codes from several rows of a window, so one instruction multiplies them all.
// Those rows are a band of the kernel. When the window moves down, only the new rows are pushed into the lanes.
namespace dg::kernels {
namespace {

using tiles::Lane;

int64_t codesIn(Lane lane) { return lane == Lane::Bytes ? 4 : 2; }

/// Weights as [band][kernel column][channel], with a band's last row lowest in each lane; and each channel's sum.
Tensors bandedWeights(const Codes& weight, const Window& window, int64_t channels, Lane lane) {
    const int64_t height = window.kernel[0], line = window.kernel[1] * channels, inLane = codesIn(lane);
    const int64_t bits = 32 / inLane;
    Tensor lanes(Type{DType::I32, {divideUp(height, inLane) * line + tiles::kSlack}}),
        sums(Type{DType::I32, {channels}});
    const auto in = weight.tensor.values<int8_t>();
    const auto out = lanes.edit<int32_t>(), totals = sums.edit<int32_t>();
    for (int64_t y = 0; y < height; ++y)
        for (int64_t i = 0; i < line; ++i) {
            const auto centred = static_cast<int32_t>(in[y * line + i] - weight.zeroPoint);
            int32_t& held = out[y / inLane * line + i];
            held = held << bits | (centred & ((1 << bits) - 1));
            totals[i % channels] += centred;
        }
    return {lanes, sums};
}

/// For each band, the lanes of a whole padded row.
template <class Code> class Bands {
public:
    Bands(const Codes& input, const Window& window, Lane lane)
        : m_window(window), m_lane(lane), m_codes(input.tensor.values<Code>().data()),
          m_height(input.tensor.shape()[1]), m_channels(input.tensor.shape()[3]),
          m_line(input.tensor.shape()[2] * m_channels),
          m_paddedLine(m_line + (window.padBefore[1] + window.padAfter[1]) * m_channels),
          m_paddingRow(m_line, static_cast<Code>(input.zeroPoint)) {
        const int64_t bands = divideUp(window.kernel[0], codesIn(lane));
        m_storage = Tensor::unfilled({DType::I32, {bands * m_paddedLine + tiles::kSlack}});
        m_lanes = m_storage.edit<int32_t>().data();
        const auto padding = static_cast<int32_t>(lane == Lane::Bytes ? (input.zeroPoint + 128) * 0x01010101
                                                                      : (input.zeroPoint & 0xFFFF) * 0x00010001);
        for (int64_t band = 0; band < bands; ++band) {
            int32_t* before = m_lanes + band * m_paddedLine;
            std::fill(std::fill_n(before, window.padBefore[1] * m_channels, padding) + m_line, before + m_paddedLine,
                      padding);
            for (int64_t x = 0; x < window.kernel[1]; ++x)
                m_taps.push_back(band * m_paddedLine + x * window.dilation[1] * m_channels);
        }
    }

    /// `follows` says that the lanes hold the result's row before this one.
    void moveTo(int64_t image, int64_t resultRow, bool follows) {
        const int64_t inLane = codesIn(m_lane), stride = m_window.stride[0], dilation = m_window.dilation[0];
        const int64_t fresh = follows && stride % dilation == 0 ? stride / dilation : inLane;
        for (int64_t first = 0; first < m_window.kernel[0]; first += inLane) {
            const int64_t end = std::min(first + inLane, m_window.kernel[0]);
            const Code* rows[4];
            size_t count = 0;
            for (int64_t tap = std::max(first, end - fresh); tap < end; ++tap) {
                const int64_t y = resultRow * stride + tap * dilation - m_window.padBefore[0];
                rows[count++] =
                    y >= 0 && y < m_height ? m_codes + (image * m_height + y) * m_line : m_paddingRow.data();
            }
            tiles::pushRows(m_lane, {rows, count}, m_line,
                            m_lanes + first / inLane * m_paddedLine + m_window.padBefore[1] * m_channels);
        }
    }

    tiles::Pixels pixels(int64_t count) const { return {m_lanes, count, m_window.stride[1] * m_channels, m_channels}; }
    const Ints& taps() const { return m_taps; }

private:
    const Window& m_window;
    Lane m_lane;
    const Code* m_codes;
    int64_t m_height, m_channels, m_line, m_paddedLine;
    std::vector<Code> m_paddingRow;
    Tensor m_storage;
    int32_t* m_lanes = nullptr;
    Ints m_taps;
};

template <class Code>
Tensor convolveBands(const Codes& input, const Codes& weight, const Tensor& bias, const Window& window,
                     const Summed& result) {
    const Shape& shape = result.type.shape;
    const int64_t height = shape[1], width = shape[2], channels = shape[3];
    // Less its zero point, a weight may not fit a byte.
    const Lane lane = sizeof(Code) == 1 && weight.zeroPoint == 0 && tiles::multipliesBytes() ? Lane::Bytes : Lane::Pair;
    const Tensors packed = weight.tensor.derived({channels, weight.zeroPoint, window.kernel[0], codesIn(lane), 0},
                                                 [&] { return bandedWeights(weight, window, channels, lane); });
    const auto weights = packed[0].values<int32_t>();
    const std::vector<int32_t> starts = startsOf(bias, input.zeroPoint + (lane == Lane::Bytes ? 128 : 0), packed[1]);
    const SumSink sink(result);
    parallelRanges(shape[0] * height, width * (std::ssize(weights) + 4 * channels) / 16,
                   [&](int64_t begin, int64_t end) {
                       Bands<Code> bands(input, window, lane);
                       for (int64_t row = begin; row < end; ++row) {
                           bands.moveTo(row / height, row % height, /*follows=*/row > begin && row % height > 0);
                           tiles::weighChannels(lane, bands.pixels(width), bands.taps(), weights.data(), starts.data(),
                                                sink.destination().at(row * width));
                       }
                   });
    return sink.finish();
}

} // namespace

Tensor convolveCodesDepthwise(const Codes& input, const Codes& weight, const Tensor& bias, const Window& window,
                              const Summed& result) {
    const Type& type = result.type;
    if (type.count() == 0) return Tensor(type);
    const int64_t channels = type.shape[3];
    const bool isWide = input.tensor.dtype() == DType::I16;
    if (isWide && !staysNarrow(weight, bias, channels))
        return convolveWide(convolveCodesDepthwise, input, weight, bias, window, result);
    Codes spread = input;
    if (const Shape& shape = input.tensor.shape(); shape[3] != channels)
        spread.tensor =
            broadcast(input.tensor.reshaped({input.tensor.count(), 1}), {input.tensor.count(), channels / shape[3]})
                .reshaped({shape[0], shape[1], shape[2], channels});
    return (isWide ? convolveBands<int16_t> : convolveBands<int8_t>)(spread, weight, bias, window, result);
}

} // namespace dg::kernels
