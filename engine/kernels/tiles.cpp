#include "engine/kernels/tiles.h"
#include "engine/kernels/instruction_sets.h"
#include "engine/kernels/matrix_unit.h"

#include <algorithm>
#include <cstring>

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/kernels/tiles.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace dg::kernels::tiles::HWY_NAMESPACE {

using namespace hwy::HWY_NAMESPACE;

constexpr ScalableTag<float> kFloats;
constexpr ScalableTag<int32_t> kInts;
constexpr int64_t kLanes = MaxLanes(kFloats), kFloatPanel = 3 * kLanes, kCodePanel = 2 * kLanes;
/// AVX-512 has twice the registers.
constexpr int64_t kFloatRows = kLanes > 8 ? 8 : 4;
using Floats = Vec<decltype(kFloats)>;
using Ints = Vec<decltype(kInts)>;

int64_t lanes() { return kLanes; }

// Floats

/// Each block of the depth is summed from zero, which keeps the rounding error of long sums small.
template <int vectors>
HWY_INLINE void multiplyFloatTile(Matrix<const float> left, const float* panel, Sizes sizes, const float* start,
                                  Matrix<float> result) {
    const float* rows[kFloatRows];
    Floats sums[kFloatRows][vectors];
    DG_UNROLLED for (int64_t r = 0; r < kFloatRows; ++r) {
        rows[r] = left.row(std::min(r, sizes.rows - 1));
        DG_UNROLLED for (int v = 0; v < vectors; ++v) sums[r][v] = Zero(kFloats);
    }
    for (int64_t k = 0; k < sizes.depth; ++k, panel += kFloatPanel) {
        Floats columns[vectors];
        DG_UNROLLED for (int v = 0; v < vectors; ++v) columns[v] = LoadU(kFloats, panel + v * kLanes);
        DG_UNROLLED for (int64_t r = 0; r < kFloatRows; ++r) {
            const Floats factor = Set(kFloats, rows[r][k]);
            DG_UNROLLED for (int v = 0; v < vectors; ++v) sums[r][v] = MulAdd(factor, columns[v], sums[r][v]);
        }
    }
    DG_UNROLLED for (int64_t r = 0; r < kFloatRows; ++r) {
        if (r >= sizes.rows) break;
        DG_UNROLLED for (int v = 0; v < vectors; ++v) {
            float* out = result.row(r) + v * kLanes;
            if (const int64_t rest = sizes.columns - v * kLanes; rest >= kLanes) {
                StoreU(Add(sums[r][v], start ? Set(kFloats, start[r]) : LoadU(kFloats, out)), kFloats, out);
            } else {
                float tail[kLanes];
                StoreU(sums[r][v], kFloats, tail);
                for (int64_t i = 0; i < rest; ++i) out[i] = tail[i] + (start ? start[r] : out[i]);
            }
        }
    }
}

void multiplyFloats(Matrix<const float> left, const float* panels, Sizes sizes, const float* start,
                    Matrix<float> result) {
    for (int64_t row = 0; row < sizes.rows; row += kFloatRows) {
        for (int64_t column = 0; column < sizes.columns; column += kFloatPanel) {
            const Sizes rest{sizes.rows - row, sizes.depth, sizes.columns - column};
            const Matrix<const float> rows{left.row(row), left.pitch};
            const Matrix<float> out{result.row(row) + column, result.pitch};
            const float* panel = panels + column * sizes.depth;
            const float* first = start ? start + row : nullptr;
            if (rest.columns > 2 * kLanes) multiplyFloatTile<3>(rows, panel, rest, first, out);
            else if (rest.columns > kLanes) multiplyFloatTile<2>(rows, panel, rest, first, out);
            else multiplyFloatTile<1>(rows, panel, rest, first, out);
        }
    }
}

float dot(const float* a, const float* b, int64_t count) {
    // The width sets the order of the sum, so AVX-512 keeps AVX2's.
    constexpr CappedTag<float, 8> kEight;
    constexpr int64_t kWidth = MaxLanes(kEight);
    Vec<decltype(kEight)> sums[4] = {Zero(kEight), Zero(kEight), Zero(kEight), Zero(kEight)};
    int64_t i = 0;
    for (; i + 4 * kWidth <= count; i += 4 * kWidth) {
        DG_UNROLLED for (int v = 0; v < 4; ++v) sums[v] =
            MulAdd(LoadU(kEight, a + i + v * kWidth), LoadU(kEight, b + i + v * kWidth), sums[v]);
    }
    float sum = GetLane(SumOfLanes(kEight, Add(Add(sums[0], sums[1]), Add(sums[2], sums[3]))));
    for (; i < count; ++i) sum += a[i] * b[i];
    return sum;
}

void weighRuns(const float* source, std::span<const int64_t> offsets, const float* weights, float start, int64_t count,
               float* result) {
    for (int64_t i = 0; i < count; i += 4 * kLanes) {
        Floats sums[4] = {Set(kFloats, start), Set(kFloats, start), Set(kFloats, start), Set(kFloats, start)};
        for (size_t t = 0; t < offsets.size(); ++t) {
            const Floats weight = Set(kFloats, weights[t]);
            const float* run = source + offsets[t] + i;
            DG_UNROLLED for (int v = 0; v < 4; ++v) sums[v] = MulAdd(weight, LoadU(kFloats, run + v * kLanes), sums[v]);
        }
        DG_UNROLLED for (int v = 0; v < 4; ++v) StoreU(sums[v], kFloats, result + i + v * kLanes);
    }
}

// Codes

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
template <class Code> HWY_INLINE Ints addLaneProducts(Ints a, Ints b, Ints sum) {
#if HWY_TARGET == HWY_AVX3_DL
    if constexpr (sizeof(Code) == 1) {
        asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
        return sum;
    }
#endif
    return addPairProducts(a, b, sum);
}

HWY_INLINE Ints loadLanes(const void* codes) {
    Ints loaded;
    std::memcpy(&loaded.raw, codes, kLanes * sizeof(int32_t));
    return loaded;
}

template <class Left, class Right>
HWY_INLINE void multiplyCodeTile(const Left* left, const Right* panel, Sizes sizes, const int32_t* start,
                                 int32_t* out) {
    constexpr int64_t kInLane = sizeof(int32_t) / sizeof(Left);
    Ints sums[kCodeRows][2];
    DG_UNROLLED for (int64_t r = 0; r < kCodeRows; ++r) {
        sums[r][0] = LoadU(kInts, start);
        sums[r][1] = LoadU(kInts, start + kLanes);
    }
    for (int64_t k = 0; k < sizes.depth; k += kInLane, panel += kInLane * kCodePanel) {
        const Ints first = loadLanes(panel), second = loadLanes(panel + kInLane * kLanes);
        DG_UNROLLED for (int64_t r = 0; r < kCodeRows; ++r) {
            int32_t lane = 0;
            std::memcpy(&lane, left + r * sizes.depth + k, sizeof lane);
            sums[r][0] = addLaneProducts<Left>(Set(kInts, lane), first, sums[r][0]);
            sums[r][1] = addLaneProducts<Left>(Set(kInts, lane), second, sums[r][1]);
        }
    }
    DG_UNROLLED for (int64_t r = 0; r < kCodeRows; ++r) {
        StoreU(sums[r][0], kInts, out + r * sizes.columns);
        StoreU(sums[r][1], kInts, out + r * sizes.columns + kLanes);
    }
}

template <class Left, class Right>
void multiplyPanels(const Left* left, const Right* panels, Sizes sizes, const int32_t* start, int32_t* sums) {
    for (int64_t column = 0; column < sizes.columns; column += kCodePanel) {
        const Right* panel = panels + column * sizes.depth;
        for (int64_t row = 0; row < sizes.rows; row += kCodeRows)
            multiplyCodeTile(left + row * sizes.depth, panel, sizes, start + column,
                             sums + row * sizes.columns + column);
    }
}

void multiplyPairs(const int16_t* left, const int16_t* panels, Sizes sizes, const int32_t* start, int32_t* sums) {
    multiplyPanels(left, panels, sizes, start, sums);
}

void multiplyBytes(const uint8_t* left, const int8_t* panels, Sizes sizes, const int32_t* start, int32_t* sums) {
    multiplyPanels(left, panels, sizes, start, sums);
}

/// `pixels.first`, the weights, `start` and `sums` are those of the tile's first pixel and channel.
template <int count, int vectors, class Code>
HWY_INLINE void weighChannelTile(Pixels<Code> pixels, std::span<const int64_t> offsets, const int32_t* weights,
                                 const int32_t* start, int32_t* sums) {
    constexpr Rebind<Code, decltype(kInts)> kCodes;
    Ints tile[count][vectors];
    DG_UNROLLED for (int p = 0; p < count; ++p) {
        DG_UNROLLED for (int v = 0; v < vectors; ++v) tile[p][v] = LoadU(kInts, start + v * kLanes);
    }
    for (const int64_t offset : offsets) {
        DG_UNROLLED for (int v = 0; v < vectors; ++v) {
            const Ints weight = LoadU(kInts, weights + v * kLanes);
            DG_UNROLLED for (int p = 0; p < count; ++p) {
                const Code* codes = pixels.first + offset + p * pixels.step + v * kLanes;
                tile[p][v] = addPairProducts(PromoteTo(kInts, LoadU(kCodes, codes)), weight, tile[p][v]);
            }
        }
        weights += pixels.channels;
    }
    DG_UNROLLED for (int p = 0; p < count; ++p) {
        DG_UNROLLED for (int v = 0; v < vectors; ++v)
            StoreU(tile[p][v], kInts, sums + p * pixels.channels + v * kLanes);
    }
}

/// The last tile of each direction may overlap the one before.
template <int count, int vectors, class Code>
void weighChannelTiles(Pixels<Code> pixels, std::span<const int64_t> offsets, const int32_t* weights,
                       const int32_t* start, int32_t* sums) {
    const int64_t channels = pixels.channels;
    for (int64_t next = 0; next < pixels.count; next += count) {
        const int64_t p = std::min(next, pixels.count - count);
        for (int64_t c = 0; c < channels; c += vectors * kLanes) {
            c = std::min(c, channels - vectors * kLanes);
            weighChannelTile<count, vectors, Code>({pixels.first + p * pixels.step + c, count, pixels.step, channels},
                                                   offsets, weights + c, start + c, sums + p * channels + c);
        }
    }
}

template <class Code>
void weighChannelsOf(Pixels<Code> pixels, std::span<const int64_t> offsets, const int32_t* weights,
                     const int32_t* start, int32_t* sums) {
    const int64_t channels = pixels.channels;
    if (channels >= 2 * kLanes && pixels.count >= 4)
        return weighChannelTiles<4, 2>(pixels, offsets, weights, start, sums);
    if (channels >= kLanes) return weighChannelTiles<1, 1>(pixels, offsets, weights, start, sums);
    for (int64_t p = 0; p < pixels.count; ++p, sums += channels)
        for (int64_t c = 0; c < channels; ++c) {
            sums[c] = start[c];
            for (int64_t t = 0; t < std::ssize(offsets); ++t)
                sums[c] +=
                    pixels.first[p * pixels.step + offsets[t] + c] * static_cast<int16_t>(weights[t * channels + c]);
        }
}

void weighBytes(Pixels<int8_t> pixels, std::span<const int64_t> offsets, const int32_t* weights, const int32_t* start,
                int32_t* sums) {
    weighChannelsOf(pixels, offsets, weights, start, sums);
}

void weighPairs(Pixels<int16_t> pixels, std::span<const int64_t> offsets, const int32_t* weights, const int32_t* start,
                int32_t* sums) {
    weighChannelsOf(pixels, offsets, weights, start, sums);
}

} // namespace dg::kernels::tiles::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dg::kernels::tiles {

HWY_EXPORT(lanes);
HWY_EXPORT(multiplyFloats);
HWY_EXPORT(dot);
HWY_EXPORT(weighRuns);
HWY_EXPORT(multipliesBytes);
HWY_EXPORT(multiplyPairs);
HWY_EXPORT(multiplyBytes);
HWY_EXPORT(weighBytes);
HWY_EXPORT(weighPairs);

int64_t floatPanel() { return 3 * HWY_DYNAMIC_DISPATCH(lanes)(); }
int64_t codePanel() { return 2 * HWY_DYNAMIC_DISPATCH(lanes)(); }

void multiplyFloats(Matrix<const float> left, const float* panels, Sizes sizes, const float* start,
                    Matrix<float> result) {
    HWY_DYNAMIC_DISPATCH(multiplyFloats)(left, panels, sizes, start, result);
}

float dot(const float* a, const float* b, int64_t count) { return HWY_DYNAMIC_DISPATCH(dot)(a, b, count); }

void weighRuns(const float* source, std::span<const int64_t> offsets, const float* weights, float start, int64_t count,
               float* result) {
    HWY_DYNAMIC_DISPATCH(weighRuns)(source, offsets, weights, start, count, result);
}

void multiplyCodes(const int16_t* left, const int16_t* panels, Sizes sizes, const int32_t* start, int32_t* sums) {
    HWY_DYNAMIC_DISPATCH(multiplyPairs)(left, panels, sizes, start, sums);
}

void multiplyCodes(const uint8_t* left, const int8_t* panels, Sizes sizes, const int32_t* start, int32_t* sums) {
    HWY_DYNAMIC_DISPATCH(multiplyBytes)(left, panels, sizes, start, sums);
}

bool multipliesBytes() { return HWY_DYNAMIC_DISPATCH(multipliesBytes)(); }

void weighChannels(Pixels<int8_t> pixels, std::span<const int64_t> offsets, const int32_t* weights,
                   const int32_t* start, int32_t* sums) {
    HWY_DYNAMIC_DISPATCH(weighBytes)(pixels, offsets, weights, start, sums);
}

void weighChannels(Pixels<int16_t> pixels, std::span<const int64_t> offsets, const int32_t* weights,
                   const int32_t* start, int32_t* sums) {
    HWY_DYNAMIC_DISPATCH(weighPairs)(pixels, offsets, weights, start, sums);
}

void forEachInstructionSet(const std::function<void(const std::string&)>& work) {
    matrix_unit::allow(false);
    for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
        hwy::SetSupportedTargetsForTest(target);
        work(hwy::TargetName(target));
    }
    hwy::SetSupportedTargetsForTest(0);
    matrix_unit::allow(true);
    if (matrix_unit::isAvailable()) work("AMX");
}

} // namespace dg::kernels::tiles
#endif
