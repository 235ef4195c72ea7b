#include "engine/kernels/tiles.h"
#include "engine/kernels/instruction_sets.h"
#include "engine/kernels/matrix_unit.h"

#include <algorithm>

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/kernels/tiles.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace dg::kernels::tiles::HWY_NAMESPACE {

using namespace hwy::HWY_NAMESPACE;

constexpr ScalableTag<float> kFloats;
constexpr int64_t kLanes = MaxLanes(kFloats), kFloatPanel = 3 * kLanes;
/// AVX-512 has twice the registers.
constexpr int64_t kFloatRows = kLanes > 8 ? 8 : 4;
using Floats = Vec<decltype(kFloats)>;

int64_t lanes() { return kLanes; }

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

} // namespace dg::kernels::tiles::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dg::kernels::tiles {

HWY_EXPORT(lanes);
HWY_EXPORT(multiplyFloats);
HWY_EXPORT(dot);
HWY_EXPORT(weighRuns);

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
