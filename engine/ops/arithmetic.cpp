#include "engine/kernels/elementwise.h"
#include "engine/ops/edge.h"
#include "engine/ops/families.h"

namespace dg::edge {
namespace {

int kindOf(DType dtype) { return isFloat(dtype) ? 2 : static_cast<int>(dtype != DType::Bool); }

/// A rank-0 operand only decides the type when it is of a higher kind.
Type promotedType(const Type& a, const Type& b) {
    const Shape shape = kernels::broadcastShape(a.shape, b.shape);
    if (a.rank() > 0 && b.rank() == 0 && kindOf(b.dtype) <= kindOf(a.dtype)) return {a.dtype, shape};
    if (b.rank() > 0 && a.rank() == 0 && kindOf(a.dtype) <= kindOf(b.dtype)) return {b.dtype, shape};
    return {promoted(a.dtype, b.dtype), shape};
}

Types inferBinary(const Operands& in) { return {promotedType(in[0], in[1])}; }

Types inferQuotient(const Operands& in) {
    Type type = promotedType(in[0], in[1]);
    if (!isFloat(type.dtype)) type.dtype = DType::F32;
    return {type};
}

template <class Function> Tensors combine(const Call& call, Function function) {
    return {kernels::inWorkingType(
        call.type().dtype, [&]<class T>(T) { return kernels::zip<T>(call[0], call[1], call.type(), function); })};
}

OpDef scaledSum(std::string_view name, double sign) {
    return {name, "self other | alpha=1", Elementwise, inferBinary, [=](const Call& call) {
                const double factor = sign * call.attrs.number("alpha");
                return combine(call, [=]<class T>(T a, T b) { return a + static_cast<T>(factor) * b; });
            }};
}

Types inferCast(const Operands& in) {
    return {{in.attrs.has("dtype") ? in.attrs.dtype("dtype") : in[0].dtype, in[0].shape}};
}

} // namespace

DType promoted(DType a, DType b) {
    const auto [low, high] = std::minmax(a, b);
    if (low == DType::U8 && high == DType::I8) return DType::I16;
    if (low == DType::F16 && high == DType::BF16) return DType::F32;
    return high;
}

const OpDef kAdd = scaledSum("aten.add.Tensor", 1);
const OpDef kSub = scaledSum("aten.sub.Tensor", -1);
const OpDef kMul{"aten.mul.Tensor", "self other", Elementwise, inferBinary,
                 [](const Call& call) { return combine(call, std::multiplies()); }};
const OpDef kDiv{"aten.div.Tensor", "self other", Elementwise, inferQuotient,
                 [](const Call& call) { return combine(call, std::divides()); }};
const OpDef kCast{"aten._to_copy.default", "self | dtype=none", Elementwise, inferCast,
                  [](const Call& call) { return Tensors{call[0].to(call.type().dtype)}; }};

} // namespace dg::edge

dg::ops::OpList dg::ops::arithmeticOps() {
    using namespace edge;
    return {&kAdd, &kSub, &kMul, &kDiv, &kCast};
}
