// Highway includes this file once for each instruction set.
#if defined(DG_NARROWING_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef DG_NARROWING_INL
#undef DG_NARROWING_INL
#else
#define DG_NARROWING_INL
#endif

#include "engine/kernels/narrowing.h"

#include <hwy/highway.h>

#include <cstring>
#include <type_traits>

// Narrowing a vector of sums as it is stored.
HWY_BEFORE_NAMESPACE();
namespace dg::kernels::narrowing::HWY_NAMESPACE {

using namespace hwy::HWY_NAMESPACE;

constexpr ScalableTag<int32_t> kInts;
constexpr int64_t kLanes = MaxLanes(kInts);
using Ints = Vec<decltype(kInts)>;

/// Two roundings are one: the first adds 2^30 to the product, and the second, whose ties go away from zero, takes 2^31
/// from a negative one. Without `minding` the sign, a negative result may be one too high.
#if HWY_TARGET == HWY_SCALAR
struct Scaler {
    template <bool minding> Ints apply(Ints value) const {
        const int64_t nudge = !twice ? 0 : value.raw < 0 ? -(1 << 30) : 1 << 30;
        const int64_t product = int64_t{value.raw} * mantissa.raw + (int64_t{1} << (31 + shift.raw)) + nudge;
        return Set(kInts, static_cast<int32_t>(product >> (32 + shift.raw)));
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

/// Saturates the first `count` lanes, or all if there are fewer, and touches nothing past them.
template <class Element> HWY_INLINE void storeSaturated(Ints values, int64_t count, Element* out) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    // Highway 1.0.3 takes three instructions to saturate.
    const __mmask16 lanes = count >= kLanes ? 0xFFFF : (1 << count) - 1;
    if constexpr (sizeof(Element) == 1) _mm_mask_storeu_epi8(out, lanes, _mm512_cvtsepi32_epi8(values.raw));
    else if constexpr (sizeof(Element) == 2) _mm256_mask_storeu_epi16(out, lanes, _mm512_cvtsepi32_epi16(values.raw));
    else _mm512_mask_storeu_epi32(out, lanes, values.raw);
#else
    constexpr Rebind<Element, decltype(kInts)> kElements;
    Element tail[kLanes];
    if constexpr (sizeof(Element) == 4) StoreU(values, kElements, count >= kLanes ? out : tail);
    else StoreU(DemoteTo(kElements, values), kElements, count >= kLanes ? out : tail);
    if (count < kLanes) std::memcpy(out, tail, count * sizeof(Element));
#endif
}

/// Writes one vector's worth of a destination's columns, from `column` on.
template <class Code, bool minding> class CodeWriter {
public:
    using Element = Code;

    HWY_INLINE CodeWriter(const Factors& factors, int64_t column)
        : m_scaler{LoadU(kInts, factors.mantissas + column), LoadU(kInts, factors.shifts + column),
                   factors.roundsTwice},
          m_zeroPoint(Set(kInts, factors.zeroPoint)) {}

    HWY_INLINE void write(Ints sums, int64_t count, Code* out) const {
        storeSaturated(Add(m_scaler.apply<minding>(sums), m_zeroPoint), count, out);
    }

private:
    Scaler m_scaler;
    Ints m_zeroPoint;
};

struct SumWriter {
    using Element = int32_t;

    HWY_INLINE SumWriter(const Factors&, int64_t) {}
    HWY_INLINE void write(Ints sums, int64_t count, int32_t* out) const { storeSaturated(sums, count, out); }
};

/// Calls `work` with the `std::type_identity` of the writer that a destination needs.
template <class Work> HWY_INLINE void withWriterFor(const Destination& to, const Work& work) {
    if (to.elementSize == 4) return work(std::type_identity<SumWriter>());
    if (to.elementSize == 2) return work(std::type_identity<CodeWriter<int16_t, false>>());
    // After a ReLU, all that is negative gets the lowest code, however it is rounded.
    if (to.factors.roundsTwice && to.factors.zeroPoint > INT8_MIN)
        return work(std::type_identity<CodeWriter<int8_t, true>>());
    work(std::type_identity<CodeWriter<int8_t, false>>());
}

} // namespace dg::kernels::narrowing::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
