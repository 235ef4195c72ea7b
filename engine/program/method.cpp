#include "engine/program/method.h"

#include "engine/support/error.h"

#include <algorithm>

namespace dg::pte {
namespace {

constexpr DType kByCode[] = {DType::U8,    DType::I8,    DType::I16,   DType::I32,   DType::I64,   DType::F16,
                             DType::F32,   DType::F64,   DType::Other, DType::Other, DType::Other, DType::Bool,
                             DType::Other, DType::Other, DType::Other, DType::BF16};

} // namespace

int8_t codeOf(DType dtype) {
    const auto* found = std::ranges::find(kByCode, dtype);
    if (dtype == DType::Other || found == std::end(kByCode)) reject("ExecuTorch has no {} tensors", toString(dtype));
    return static_cast<int8_t>(found - kByCode);
}

DType dtypeOf(int64_t code) { return code >= 0 && code < std::ssize(kByCode) ? kByCode[code] : DType::Other; }

} // namespace dg::pte
