#include "engine/kernels/narrowing.h"
#include "engine/kernels/instruction_sets.h"

#include <algorithm>

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/kernels/narrowing.cpp"
#include <hwy/foreach_target.h>

#include "engine/kernels/narrowing_inl.h"

HWY_BEFORE_NAMESPACE();
namespace dg::kernels::narrowing::HWY_NAMESPACE {

template <class Writer>
void narrowRows(tiles::Matrix<const int32_t> sums, int64_t rows, int64_t columns, const Destination to) {
    auto* out = static_cast<typename Writer::Element*>(to.first);
    for (int64_t c = 0; c < columns; c += kLanes) {
        // The last vector may overlap the one before.
        c = std::max<int64_t>(std::min(c, columns - kLanes), 0);
        const Writer writer(to.factors, c);
        for (int64_t row = 0; row < rows; ++row)
            writer.write(LoadU(kInts, sums.row(row) + c), columns, out + row * to.pitch + c);
    }
}

void narrow(tiles::Matrix<const int32_t> sums, int64_t rows, int64_t columns, const Destination& to) {
    constexpr int64_t kCachedRows = 32;
    withWriterFor(to, [&]<class Writer>(std::type_identity<Writer>) HWY_ATTR {
        for (int64_t row = 0; row < rows; row += kCachedRows)
            narrowRows<Writer>({sums.row(row), sums.pitch}, std::min(kCachedRows, rows - row), columns, to.at(row));
    });
}

HWY_INLINE Ints widenedAt(const Addend& addend, int64_t first, int64_t count) {
    constexpr Rebind<int8_t, decltype(kInts)> kCodes;
    int8_t tail[kLanes];
    if (count < kLanes) std::fill(std::copy_n(addend.codes + first, count, tail), tail + kLanes, 0);
    const Ints codes = PromoteTo(kInts, LoadU(kCodes, count < kLanes ? tail : addend.codes + first));
    return Shl(Sub(codes, Set(kInts, addend.zeroPoint)), Set(kInts, addend.headroom));
}

/// The arguments are copies, which the stores cannot alias.
template <class Writer> void addRun(const Addend a, const Addend b, int32_t sign, int64_t count, const Destination to) {
    const Scaler byA{Set(kInts, a.mantissa), Set(kInts, a.shift), true},
        byB{Set(kInts, b.mantissa), Set(kInts, b.shift), true};
    const Writer writer(to.factors, 0);
    auto* out = static_cast<typename Writer::Element*>(to.first);
    const auto add = [&](int64_t first, int64_t lanes) HWY_ATTR {
        const Ints left = byA.apply<true>(widenedAt(a, first, lanes)),
                   right = byB.apply<true>(widenedAt(b, first, lanes));
        writer.write(sign > 0 ? Add(left, right) : Sub(left, right), lanes, out + first);
    };
    const int64_t rest = count % kLanes;
    for (int64_t first = 0; first < count - rest; first += kLanes) add(first, kLanes);
    if (rest > 0) add(count - rest, rest);
}

HWY_FLATTEN void addCodes(const Addend& a, const Addend& b, int32_t sign, int64_t count, const Destination& to) {
    withWriterFor(to,
                  [&]<class Writer>(std::type_identity<Writer>) HWY_ATTR { addRun<Writer>(a, b, sign, count, to); });
}

} // namespace dg::kernels::narrowing::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dg::kernels::narrowing {

HWY_EXPORT(narrow);
HWY_EXPORT(addCodes);

void narrow(tiles::Matrix<const int32_t> sums, int64_t rows, int64_t columns, const Destination& to) {
    HWY_DYNAMIC_DISPATCH(narrow)(sums, rows, columns, to);
}

void addCodes(const Addend& a, const Addend& b, int32_t sign, int64_t count, const Destination& to) {
    HWY_DYNAMIC_DISPATCH(addCodes)(a, b, sign, count, to);
}

} // namespace dg::kernels::narrowing
#endif
