#include "engine/kernels/code_tiles.h"
#include "engine/kernels/instruction_sets.h"

#include <algorithm>

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/kernels/code_tiles.cpp"
#include <hwy/foreach_target.h>

#include "engine/kernels/narrowing_inl.h"

HWY_BEFORE_NAMESPACE();
namespace dg::kernels::tiles::HWY_NAMESPACE {

using namespace narrowing::HWY_NAMESPACE;
using narrowing::Destination;

constexpr int64_t kCodePanel = 2 * kLanes;
/// What `Lane::Bytes` is compiled as. A set that has no such product is never asked for it.
constexpr Lane kDensest = HWY_TARGET == HWY_AVX3_DL ? Lane::Bytes : Lane::Pair;

/// Each lane of `a` and `b` holds two 16-bit numbers.
HWY_INLINE Ints addPairProducts(Ints a, Ints b, Ints sum) {
#if HWY_TARGET == HWY_SCALAR
    const auto low = [](Ints pair) { return ShiftRight<16>(ShiftLeft<16>(pair)); };
    return Add(sum, Add(Mul(low(a), low(b)), Mul(ShiftRight<16>(a), ShiftRight<16>(b))));
#elif HWY_TARGET == HWY_AVX3_DL
    // Highway 1.0.3 checks that the machine has this instruction, but does not enable its intrinsic.
    asm("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
#else
    const Repartition<int16_t, decltype(kInts)> halves;
    Ints rest = Zero(kInts);
    const Ints part = ReorderWidenMulAccumulate(kInts, BitCast(halves, a), BitCast(halves, b), Zero(kInts), rest);
    return Add(sum, RearrangeToOddPlusEven(part, rest));
#endif
}

bool multipliesBytes() { return HWY_TARGET == HWY_AVX3_DL; }

/// Each lane holds two 16-bit numbers, or four bytes, of which those of `a` are unsigned.
template <Lane lane> HWY_INLINE Ints addLaneProducts(Ints a, Ints b, Ints sum) {
#if HWY_TARGET == HWY_AVX3_DL
    if constexpr (lane == Lane::Bytes) {
        asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
        return sum;
    }
#endif
    return addPairProducts(a, b, sum);
}

// Products of matrices

/// The lanes were written as codes.
using AnyLane [[gnu::may_alias]] = int32_t;

/// All rows of the panel that starts at `column`.
template <Lane lane, int vectors, class Writer>
HWY_NOINLINE void multiplyPanel(const AnyLane* left, const AnyLane* panel, const Sizes& sizes, int64_t column,
                                const int32_t* start, const Destination& to) {
    const Writer writers[2] = {{to.factors, column}, {to.factors, column + (vectors - 1) * kLanes}};
    // Copies, which the stores cannot alias.
    const int64_t rows = sizes.rows, depth = sizes.depth, pitch = to.pitch;
    const int64_t lastCount = sizes.columns - column - (vectors - 1) * kLanes;
    auto* out = static_cast<typename Writer::Element*>(to.first) + column;
    for (int64_t row = 0; row < rows; row += kCodeRows, left += kCodeRows * depth) {
        Ints sums[kCodeRows][vectors];
        DG_UNROLLED for (int64_t r = 0; r < kCodeRows; ++r) {
            DG_UNROLLED for (int v = 0; v < vectors; ++v) sums[r][v] = LoadU(kInts, start + v * kLanes);
        }
        for (int64_t k = 0; k < depth; ++k) {
            Ints weights[vectors];
            DG_UNROLLED for (int v = 0; v < vectors; ++v) weights[v] =
                LoadU(kInts, panel + k * kCodePanel + v * kLanes);
            DG_UNROLLED for (int64_t r = 0; r < kCodeRows; ++r) {
                const Ints codes = Set(kInts, left[r * depth + k]);
                DG_UNROLLED for (int v = 0; v < vectors; ++v) sums[r][v] =
                    addLaneProducts<lane>(codes, weights[v], sums[r][v]);
            }
        }
        DG_UNROLLED for (int64_t r = 0; r < kCodeRows; ++r) {
            if (row + r >= rows) break;
            DG_UNROLLED for (int v = 0; v < vectors; ++v) writers[v].write(
                sums[r][v], v == vectors - 1 ? lastCount : kLanes, out + (row + r) * pitch + v * kLanes);
        }
    }
}

template <Lane lane>
void multiplyPanels(const AnyLane* left, const AnyLane* panels, Sizes sizes, const int32_t* start,
                    const Destination& to) {
    withWriterFor(to, [&]<class Writer>(std::type_identity<Writer>) HWY_ATTR {
        for (int64_t column = 0; column < sizes.columns; column += kCodePanel) {
            const auto multiply =
                sizes.columns - column > kLanes ? multiplyPanel<lane, 2, Writer> : multiplyPanel<lane, 1, Writer>;
            multiply(left, panels + column * sizes.depth, sizes, column, start + column, to);
        }
    });
}

void multiplyCodes(Lane lane, const void* left, const void* panels, Sizes sizes, const int32_t* start,
                   const Destination& to) {
    const auto *codes = static_cast<const AnyLane*>(left), *weights = static_cast<const AnyLane*>(panels);
    if (lane == Lane::Bytes) multiplyPanels<kDensest>(codes, weights, sizes, start, to);
    else multiplyPanels<Lane::Pair>(codes, weights, sizes, start, to);
}

// Depthwise products

template <Lane lane, int rowCount, class Code>
void pushSomeRows(const Code* const* given, int64_t count, int32_t* lanes) {
    constexpr int kBits = lane == Lane::Bytes ? 8 : 16;
    constexpr int32_t kMask = (1 << kBits) - 1, kFlipped = lane == Lane::Bytes ? 0x80 : 0;
    // Bytes are widened without their sign, which then needs no mask.
    using Loaded = std::conditional_t<8 * sizeof(Code) == kBits, std::make_unsigned_t<Code>, Code>;
    constexpr Rebind<Loaded, decltype(kInts)> kCodes;
    const Loaded* rows[rowCount];
    for (int r = 0; r < rowCount; ++r) rows[r] = reinterpret_cast<const Loaded*>(given[r]);
    int64_t i = 0;
    for (; i + kLanes <= count; i += kLanes) {
        Ints held = LoadU(kInts, lanes + i);
        DG_UNROLLED for (int r = 0; r < rowCount; ++r) {
            Ints codes = PromoteTo(kInts, LoadU(kCodes, rows[r] + i));
            if (std::is_signed_v<Loaded>) codes = And(codes, Set(kInts, kMask));
            held = Xor(Or(ShiftLeft<kBits>(held), codes), Set(kInts, kFlipped));
        }
        StoreU(held, kInts, lanes + i);
    }
    for (; i < count; ++i)
        for (const Loaded* row : rows) lanes[i] = (lanes[i] << kBits | (row[i] & kMask)) ^ kFlipped;
}

template <Lane lane, class Code> void pushAllRows(std::span<const Code* const> rows, int64_t count, int32_t* lanes) {
    for (size_t r = 0; r + 1 < rows.size(); r += 2) pushSomeRows<lane, 2>(&rows[r], count, lanes);
    if (rows.size() % 2) pushSomeRows<lane, 1>(&rows.back(), count, lanes);
}

void pushBytes(Lane lane, std::span<const int8_t* const> rows, int64_t count, int32_t* lanes) {
    if (lane == Lane::Bytes) pushAllRows<kDensest>(rows, count, lanes);
    else pushAllRows<Lane::Pair>(rows, count, lanes);
}

void pushPairs(std::span<const int16_t* const> rows, int64_t count, int32_t* lanes) {
    pushAllRows<Lane::Pair>(rows, count, lanes);
}

/// One vector's worth of channels, of `count` pixels from `first` on.
template <Lane lane, int count, class Writer>
HWY_INLINE void weighPixels(const Pixels& pixels, int64_t first, int64_t channel, std::span<const int64_t> offsets,
                            const int32_t* weights, Ints start, const Writer& writer, const Destination& to) {
    Ints sums[count];
    DG_UNROLLED for (int p = 0; p < count; ++p) sums[p] = start;
    const int32_t* corner = pixels.first + first * pixels.step + channel;
    for (const int64_t offset : offsets) {
        const Ints weight = LoadU(kInts, weights + channel);
        DG_UNROLLED for (int p = 0; p < count; ++p) sums[p] =
            addLaneProducts<lane>(LoadU(kInts, corner + offset + p * pixels.step), weight, sums[p]);
        weights += pixels.channels;
    }
    auto* out = static_cast<typename Writer::Element*>(to.first) + first * to.pitch + channel;
    DG_UNROLLED for (int p = 0; p < count; ++p) writer.write(sums[p], pixels.channels - channel, out + p * to.pitch);
}

/// The usual 3×3 window of bytes, whose weights stay in registers.
template <Lane lane, class Writer>
void weighRowByThree(const Pixels pixels, std::span<const int64_t> offsets, const int32_t* weights,
                     const int32_t* start, const Destination to) {
    const int64_t first = offsets[0], second = offsets[1], third = offsets[2];
    for (int64_t c = 0; c < pixels.channels; c += kLanes) {
        const Writer writer(to.factors, c);
        const Ints bias = LoadU(kInts, start + c), left = LoadU(kInts, weights + c),
                   middle = LoadU(kInts, weights + pixels.channels + c),
                   right = LoadU(kInts, weights + 2 * pixels.channels + c);
        const int32_t* corner = pixels.first + c;
        auto* out = static_cast<typename Writer::Element*>(to.first) + c;
        for (int64_t p = 0; p < pixels.count; ++p, corner += pixels.step, out += to.pitch) {
            Ints sum = addLaneProducts<lane>(LoadU(kInts, corner + first), left, bias);
            sum = addLaneProducts<lane>(LoadU(kInts, corner + second), middle, sum);
            writer.write(addLaneProducts<lane>(LoadU(kInts, corner + third), right, sum), pixels.channels - c, out);
        }
    }
}

template <Lane lane, class Writer>
void weighRow(const Pixels pixels, std::span<const int64_t> offsets, const int32_t* weights, const int32_t* start,
              const Destination to) {
    for (int64_t c = 0; c < pixels.channels; c += kLanes) {
        const Writer writer(to.factors, c);
        const Ints first = LoadU(kInts, start + c);
        int64_t p = 0;
        for (; p + 4 <= pixels.count; p += 4) weighPixels<lane, 4>(pixels, p, c, offsets, weights, first, writer, to);
        for (; p < pixels.count; ++p) weighPixels<lane, 1>(pixels, p, c, offsets, weights, first, writer, to);
    }
}

void weighChannels(Lane lane, Pixels pixels, std::span<const int64_t> offsets, const int32_t* weights,
                   const int32_t* start, const Destination& to) {
    withWriterFor(to, [&]<class Writer>(std::type_identity<Writer>) HWY_ATTR {
        if (lane == Lane::Bytes && offsets.size() == 3)
            return weighRowByThree<kDensest, Writer>(pixels, offsets, weights, start, to);
        const auto weigh = lane == Lane::Bytes ? weighRow<kDensest, Writer> : weighRow<Lane::Pair, Writer>;
        weigh(pixels, offsets, weights, start, to);
    });
}

} // namespace dg::kernels::tiles::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dg::kernels::tiles {

HWY_EXPORT(multipliesBytes);
HWY_EXPORT(multiplyCodes);
HWY_EXPORT(pushBytes);
HWY_EXPORT(pushPairs);
HWY_EXPORT(weighChannels);

bool multipliesBytes() { return HWY_DYNAMIC_DISPATCH(multipliesBytes)(); }

void multiplyCodes(Lane lane, const void* left, const void* panels, Sizes sizes, const int32_t* start,
                   const narrowing::Destination& to) {
    HWY_DYNAMIC_DISPATCH(multiplyCodes)(lane, left, panels, sizes, start, to);
}

void pushRows(Lane lane, std::span<const int8_t* const> rows, int64_t count, int32_t* lanes) {
    HWY_DYNAMIC_DISPATCH(pushBytes)(lane, rows, count, lanes);
}

void pushRows(Lane, std::span<const int16_t* const> rows, int64_t count, int32_t* lanes) {
    HWY_DYNAMIC_DISPATCH(pushPairs)(rows, count, lanes);
}

void weighChannels(Lane lane, Pixels pixels, std::span<const int64_t> offsets, const int32_t* weights,
                   const int32_t* start, const narrowing::Destination& to) {
    HWY_DYNAMIC_DISPATCH(weighChannels)(lane, pixels, offsets, weights, start, to);
}

} // namespace dg::kernels::tiles
#endif
