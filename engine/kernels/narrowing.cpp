#include "engine/kernels/narrowing.h"
#include "engine/kernels/instruction_sets.h"

#include <algorithm>
#include <cstring>
#include <limits>

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/kernels/narrowing.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace dg::kernels::narrowing::HWY_NAMESPACE {

using namespace hwy::HWY_NAMESPACE;
using tiles::Matrix;

constexpr ScalableTag<int32_t> kInts;
constexpr int64_t kLanes = MaxLanes(kInts);
using Ints = Vec<decltype(kInts)>;

/// Two roundings are one: the first adds 2^30 to the product, and the second, whose ties go away from zero, takes 2^31
/// from a negative one.
int32_t scaledDown(int32_t value, int32_t mantissa, int32_t shift, bool twice) {
    const int64_t nudge = !twice ? 0 : value < 0 ? -(1 << 30) : 1 << 30;
    return static_cast<int32_t>((int64_t{value} * mantissa + (int64_t{1} << (31 + shift)) + nudge) >> (32 + shift));
}

/// `scaledDown` for each lane. Without `minding` the sign, a negative result may be one too high.
#if HWY_TARGET == HWY_SCALAR
struct Scaler {
    template <bool minding> Ints apply(Ints value) const {
        return Set(kInts, scaledDown(value.raw, mantissa.raw, shift.raw, twice));
    }

    Ints mantissa, shift;
    bool twice;
};
#else
class Scaler {
public:
    HWY_INLINE Scaler(Ints mantissa, Ints shift, bool twice)
        : m_even(mantissa), m_odd(Shuffle2301(mantissa)), m_shift(shift),
          m_evenHalf(halfOf(And(BitCast(kWide, shift), Set(kWide, UINT32_MAX)), twice)),
          m_oddHalf(halfOf(ShiftRight<32>(BitCast(kWide, shift)), twice)) {}

    template <bool minding> HWY_INLINE Ints apply(Ints value) const {
        const Ints even = product<minding>(value, m_even, m_evenHalf),
                   odd = product<minding>(Shuffle2301(value), m_odd, m_oddHalf);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
        return Shr(Ints{_mm512_mask_shuffle_epi32(odd.raw, 0x5555, even.raw, _MM_PERM_CDAB)}, m_shift);
#else
        return Shr(OddEven(odd, Shuffle2301(even)), m_shift);
#endif
    }

private:
    static constexpr Repartition<uint64_t, decltype(kInts)> kWide{};
    using Wide = Vec<decltype(kWide)>;

    static HWY_INLINE Wide halfOf(Wide shift, bool twice) {
        return Add(Shl(Set(kWide, uint64_t{1} << 31), shift), Set(kWide, twice ? 1 << 30 : 0));
    }

    /// Of the even lanes.
    template <bool minding> static HWY_INLINE Ints product(Ints value, Ints mantissa, Wide half) {
        const Wide sum = Add(BitCast(kWide, MulEven(value, mantissa)), half);
        return BitCast(kInts, minding ? Sub(sum, And(BitCast(kWide, value), Set(kWide, uint64_t{1} << 31))) : sum);
    }

    Ints m_even, m_odd, m_shift;
    Wide m_evenHalf, m_oddHalf;
};
#endif

template <class Code> HWY_INLINE void storeSaturated(Ints values, Code* codes) {
    constexpr Rebind<Code, decltype(kInts)> kCodes;
    Vec<decltype(kCodes)> saturated;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    // Highway 1.0.3 takes three instructions for each of these.
    if constexpr (sizeof(Code) == 1) saturated.raw = _mm512_cvtsepi32_epi8(values.raw);
    else saturated.raw = _mm512_cvtsepi32_epi16(values.raw);
#else
    saturated = DemoteTo(kCodes, values);
#endif
    StoreU(saturated, kCodes, codes);
}

template <bool minding, class Code>
void narrowRows(Matrix<const int32_t> sums, int64_t rows, int64_t columns, const Factors factors, Code* codes) {
    const Ints zeroPoint = Set(kInts, factors.zeroPoint);
    for (int64_t c = 0; c < columns; c += kLanes) {
        // The last vector may overlap the one before.
        c = std::min(c, columns - kLanes);
        const Scaler scaler{LoadU(kInts, factors.mantissas + c), LoadU(kInts, factors.shifts + c), factors.roundsTwice};
        for (int64_t row = 0; row < rows; ++row)
            storeSaturated(Add(scaler.apply<minding>(LoadU(kInts, sums.row(row) + c)), zeroPoint),
                           codes + row * columns + c);
    }
}

template <class Code>
void narrowTo(Matrix<const int32_t> sums, int64_t rows, int64_t columns, const Factors& factors, Code* codes) {
    constexpr int32_t kLowest = std::numeric_limits<Code>::min(), kHighest = std::numeric_limits<Code>::max();
    if (columns < kLanes) {
        for (int64_t row = 0; row < rows; ++row)
            for (int64_t c = 0; c < columns; ++c) {
                const int32_t scaled =
                    scaledDown(sums.row(row)[c], factors.mantissas[c], factors.shifts[c], factors.roundsTwice);
                *codes++ = static_cast<Code>(std::clamp(scaled + factors.zeroPoint, kLowest, kHighest));
            }
        return;
    }
    // After a ReLU, all that is negative gets the lowest code, however it is rounded.
    const auto kernel =
        factors.roundsTwice && factors.zeroPoint > kLowest ? narrowRows<true, Code> : narrowRows<false, Code>;
    constexpr int64_t kCachedRows = 32;
    for (int64_t row = 0; row < rows; row += kCachedRows)
        kernel({sums.row(row), sums.pitch}, std::min(kCachedRows, rows - row), columns, factors, codes + row * columns);
}

void narrowToBytes(Matrix<const int32_t> sums, int64_t rows, int64_t columns, const Factors& factors, int8_t* codes) {
    narrowTo(sums, rows, columns, factors, codes);
}

void narrowToPairs(Matrix<const int32_t> sums, int64_t rows, int64_t columns, const Factors& factors, int16_t* codes) {
    narrowTo(sums, rows, columns, factors, codes);
}

HWY_INLINE Ints widenedAt(const Addend& addend, int64_t first, int64_t count) {
    constexpr Rebind<int8_t, decltype(kInts)> kCodes;
    int8_t tail[kLanes] = {};
    if (count < kLanes) std::memcpy(tail, addend.codes + first, count);
    const Ints codes = PromoteTo(kInts, LoadU(kCodes, count < kLanes ? tail : addend.codes + first));
    return Mul(Sub(codes, Set(kInts, addend.zeroPoint)), Set(kInts, addend.scale));
}

void addCodes(const Addend& first, const Addend& second, int32_t sign, int64_t count, int32_t* sums) {
    // Copies, which the stores cannot alias.
    const Addend a = first, b = second;
    const Scaler byA{Set(kInts, a.mantissa), Set(kInts, a.shift), true},
        byB{Set(kInts, b.mantissa), Set(kInts, b.shift), true};
    for (int64_t i = 0; i < count; i += kLanes) {
        const Ints left = byA.apply<true>(widenedAt(a, i, count - i)),
                   right = byB.apply<true>(widenedAt(b, i, count - i));
        StoreU(sign > 0 ? Add(left, right) : Sub(left, right), kInts, sums + i);
    }
}

} // namespace dg::kernels::narrowing::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dg::kernels::narrowing {

HWY_EXPORT(narrowToBytes);
HWY_EXPORT(narrowToPairs);
HWY_EXPORT(addCodes);

void narrow(tiles::Matrix<const int32_t> sums, int64_t rows, int64_t columns, const Factors& factors, int8_t* codes) {
    HWY_DYNAMIC_DISPATCH(narrowToBytes)(sums, rows, columns, factors, codes);
}

void narrow(tiles::Matrix<const int32_t> sums, int64_t rows, int64_t columns, const Factors& factors, int16_t* codes) {
    HWY_DYNAMIC_DISPATCH(narrowToPairs)(sums, rows, columns, factors, codes);
}

void addCodes(const Addend& a, const Addend& b, int32_t sign, int64_t count, int32_t* sums) {
    HWY_DYNAMIC_DISPATCH(addCodes)(a, b, sign, count, sums);
}

} // namespace dg::kernels::narrowing
#endif
