#include "engine/kernels/code_runs.h"
#include "engine/kernels/instruction_sets.h"

#include <algorithm>
#include <limits>

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/kernels/code_runs.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace dg::kernels::runs::HWY_NAMESPACE {

template <class In, class Out>
void rescaleAs(const In* __restrict values, int64_t count, const Factors factors, Out* __restrict results) {
    constexpr int64_t kLowest = std::numeric_limits<Out>::min(), kHighest = std::numeric_limits<Out>::max();
    for (int64_t i = 0; i < count; ++i) {
        const int64_t product = int64_t{values[i] - factors.inputZeroPoint} * factors.mantissas[i];
        const int64_t rounded = ((product >> (int64_t{factors.shifts[i]} - 1)) + 1) >> 1;
        const int64_t code = rounded + factors.outputZeroPoint, raised = code > kLowest ? code : kLowest;
        results[i] = static_cast<Out>(raised < kHighest ? raised : kHighest);
    }
}

template <class In>
void rescaleFrom(const void* values, int64_t count, const Factors& factors, void* results, DType to) {
    const auto* in = static_cast<const In*>(values);
    if (to == DType::I8) rescaleAs(in, count, factors, static_cast<int8_t*>(results));
    else if (to == DType::I16) rescaleAs(in, count, factors, static_cast<int16_t*>(results));
    else rescaleAs(in, count, factors, static_cast<int32_t*>(results));
}

void rescale(const void* values, DType from, int64_t count, const Factors& factors, void* results, DType to) {
    switch (from) {
    case DType::I8: return rescaleFrom<int8_t>(values, count, factors, results, to);
    case DType::I16: return rescaleFrom<int16_t>(values, count, factors, results, to);
    case DType::I32: return rescaleFrom<int32_t>(values, count, factors, results, to);
    default: return rescaleFrom<int64_t>(values, count, factors, results, to);
    }
}

template <class In, class Out>
void rescaleCodesAs(const In* __restrict codes, int64_t count, const SplitFactor by, Out* __restrict results) {
    constexpr int32_t kLowest = std::numeric_limits<Out>::min(), kHighest = std::numeric_limits<Out>::max();
    for (int64_t i = 0; i < count; ++i) {
        const int32_t value = codes[i] - by.inputZeroPoint, carry = (value * by.low + by.lowHalf) >> by.lowBits;
        const int32_t code = ((value * by.high + carry + by.highHalf) >> by.highShift) + by.outputZeroPoint;
        const int32_t raised = code > kLowest ? code : kLowest;
        results[i] = static_cast<Out>(raised < kHighest ? raised : kHighest);
    }
}

void rescaleCodes(const void* codes, DType from, int64_t count, const SplitFactor& by, void* results, DType to) {
    const auto rescaleFrom = [&](const auto* in) {
        if (to == DType::I8) rescaleCodesAs(in, count, by, static_cast<int8_t*>(results));
        else if (to == DType::I16) rescaleCodesAs(in, count, by, static_cast<int16_t*>(results));
        else rescaleCodesAs(in, count, by, static_cast<int32_t*>(results));
    };
    if (from == DType::I8) rescaleFrom(static_cast<const int8_t*>(codes));
    else rescaleFrom(static_cast<const int16_t*>(codes));
}

void joinParts(const int32_t* low, const int32_t* high, int bits, int shift, int64_t count, const int64_t* starts,
               int64_t* sums) {
    for (int64_t i = 0; i < count; ++i) sums[i] = starts[i] + ((low[i] + (int64_t{high[i]} << bits)) << shift);
}

void cutParts(const int16_t* __restrict codes, int shift, int mask, int offset, int64_t count,
              int8_t* __restrict parts) {
    for (int64_t i = 0; i < count; ++i) parts[i] = static_cast<int8_t>(((codes[i] >> shift) & mask) + offset);
}

void raiseTo(const int8_t* __restrict codes, int64_t count, int8_t* __restrict best) {
    for (int64_t i = 0; i < count; ++i) best[i] = codes[i] > best[i] ? codes[i] : best[i];
}

void lookUp(const int8_t* __restrict codes, int64_t count, const int8_t* __restrict table, int8_t* __restrict results) {
    int64_t i = 0;
#if HWY_TARGET == HWY_AVX3_DL
    // Two registers hold the entries of the negative codes, and two the others.
    const __m512i entries[] = {_mm512_loadu_si512(table), _mm512_loadu_si512(table + 64),
                               _mm512_loadu_si512(table + 128), _mm512_loadu_si512(table + 192)};
    for (; i + 64 <= count; i += 64) {
        const __m512i run = _mm512_loadu_si512(codes + i);
        _mm512_storeu_si512(results + i, _mm512_mask_blend_epi8(_mm512_movepi8_mask(run),
                                                                _mm512_permutex2var_epi8(entries[2], run, entries[3]),
                                                                _mm512_permutex2var_epi8(entries[0], run, entries[1])));
    }
#endif
    for (; i < count; ++i) results[i] = table[codes[i] + 128];
}

void interpolate(const int16_t* __restrict codes, int64_t count, const int16_t* __restrict table,
                 int32_t* __restrict results) {
    int64_t i = 0;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
    using namespace hwy::HWY_NAMESPACE;
    constexpr ScalableTag<int32_t> kInts;
    constexpr int64_t kLanes = MaxLanes(kInts);
    for (; i + kLanes <= count; i += kLanes) {
        const auto run = PromoteTo(kInts, LoadU(Rebind<int16_t, decltype(kInts)>(), codes + i));
        // One load brings both entries.
        const auto pairs =
            GatherOffset(kInts, reinterpret_cast<const int32_t*>(table + 256), ShiftLeft<1>(ShiftRight<7>(run)));
        const auto below = ShiftRight<16>(ShiftLeft<16>(pairs)), rise = Sub(ShiftRight<16>(pairs), below);
        StoreU(Add(ShiftLeft<7>(below), Mul(rise, And(run, Set(kInts, 127)))), kInts, results + i);
    }
#endif
    for (; i < count; ++i) {
        const int16_t* entry = table + 256 + (codes[i] >> 7);
        results[i] = entry[0] * 128 + (entry[1] - entry[0]) * (codes[i] & 127);
    }
}

} // namespace dg::kernels::runs::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dg::kernels::runs {

HWY_EXPORT(rescale);
HWY_EXPORT(rescaleCodes);
HWY_EXPORT(joinParts);
HWY_EXPORT(cutParts);
HWY_EXPORT(raiseTo);
HWY_EXPORT(lookUp);
HWY_EXPORT(interpolate);

void rescale(const void* values, DType from, int64_t count, const Factors& factors, void* results, DType to) {
    HWY_DYNAMIC_DISPATCH(rescale)(values, from, count, factors, results, to);
}

void rescaleCodes(const void* codes, DType from, int64_t count, const SplitFactor& by, void* results, DType to) {
    HWY_DYNAMIC_DISPATCH(rescaleCodes)(codes, from, count, by, results, to);
}

void joinParts(const int32_t* low, const int32_t* high, int bits, int shift, int64_t count, const int64_t* starts,
               int64_t* sums) {
    HWY_DYNAMIC_DISPATCH(joinParts)(low, high, bits, shift, count, starts, sums);
}

void cutParts(const int16_t* codes, int shift, int mask, int offset, int64_t count, int8_t* parts) {
    HWY_DYNAMIC_DISPATCH(cutParts)(codes, shift, mask, offset, count, parts);
}

void raiseTo(const int8_t* codes, int64_t count, int8_t* best) { HWY_DYNAMIC_DISPATCH(raiseTo)(codes, count, best); }

void lookUp(const int8_t* codes, int64_t count, const int8_t* table, int8_t* results) {
    HWY_DYNAMIC_DISPATCH(lookUp)(codes, count, table, results);
}

void interpolate(const int16_t* codes, int64_t count, const int16_t* table, int32_t* results) {
    HWY_DYNAMIC_DISPATCH(interpolate)(codes, count, table, results);
}

} // namespace dg::kernels::runs
#endif
