#include "engine/kernels/code_tables.h"

#include "engine/kernels/code_runs.h"
#include "engine/kernels/vectorized.h"
#include "engine/support/parallel.h"

#include <algorithm>

namespace dg::kernels {
namespace {

DG_VECTORIZED void clampRun(const int8_t* codes, int64_t count, int8_t low, int8_t high, int8_t* out) {
    for (int64_t i = 0; i < count; ++i) out[i] = std::min(std::max(codes[i], low), high);
}

} // namespace

Tensor clampCodes(const Tensor& codes, int8_t low, int8_t high, const Type& type) {
    if (low == INT8_MIN && high == INT8_MAX) return codes.retyped(type);
    Tensor result = Tensor::unfilled(type);
    parallelSweep(codes.count(), 1, [&](int64_t begin, int64_t end) {
        clampRun(&codes.values<int8_t>()[begin], end - begin, low, high, &result.edit<int8_t>()[begin]);
    });
    return result;
}

Tensor lookUp(const Tensor& codes, const CodeTable<int8_t>& table, const Type& type) {
    bool onlyClamps = true;
    for (int code = INT8_MIN; code <= INT8_MAX; ++code)
        onlyClamps &= table[code + 128] == std::min<int>(std::max<int>(code, table.front()), table.back());
    if (onlyClamps) return clampCodes(codes, table.front(), table.back(), type);
    Tensor result = Tensor::unfilled(type);
    parallelSweep(codes.count(), 1, [&](int64_t begin, int64_t end) {
        runs::lookUp(&codes.values<int8_t>()[begin], end - begin, table.data(), &result.edit<int8_t>()[begin]);
    });
    return result;
}

Tensor lookUpWide(const Tensor& codes, const Tensor& table) {
    Tensor result = Tensor::unfilled({DType::I32, codes.shape()});
    const int16_t* entries = table.values<int16_t>().data();
    parallelRanges(codes.count(), 2, [&](int64_t begin, int64_t end) {
        runs::interpolate(&codes.values<int16_t>()[begin], end - begin, entries, &result.edit<int32_t>()[begin]);
    });
    return result;
}

} // namespace dg::kernels
