#include "engine/kernels/power.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/elementwise_ops.h"
#include "engine/ops/families.h"
#include "engine/support/error.h"

#include <cmath>

namespace dg::edge {
namespace {

int kindOf(DType dtype) { return isFloat(dtype) ? 2 : static_cast<int>(dtype != DType::Bool); }

Types inferQuotient(const Operands& in) {
    Type type = promotedType(in[0], in[1]);
    if (!isFloat(type.dtype)) type.dtype = DType::F32;
    return {type};
}

template <class T> T floorQuotient(T a, T b) {
    if constexpr (std::is_integral_v<T>) {
        if (b == 0) reject("an integer is divided by zero");
        return b == -1 ? -a : a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
    } else {
        if (b == 0) return a / b;
        const T rest = std::fmod(a, b);
        return std::round((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
    }
}

template <class T> T truncatedQuotient(T a, T b) {
    if constexpr (std::is_integral_v<T>) return (a < 0) == (b < 0) ? floorQuotient(a, b) : -floorQuotient(-a, b);
    else return std::trunc(a / b);
}

/// With the sign of `a`.
template <class T> T truncatedRemainder(T a, T b) {
    if constexpr (std::is_integral_v<T>) return a - truncatedQuotient(a, b) * b;
    else return std::fmod(a, b);
}

/// With the sign of `b`.
template <class T> T floorRemainder(T a, T b) {
    const T rest = truncatedRemainder(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

Types inferRoundedDiv(const Operands& in) {
    if (!in.attrs.has("rounding_mode")) return inferQuotient(in);
    if (const std::string& mode = in.attrs.text("rounding_mode"); mode != "floor" && mode != "trunc")
        reject("the rounding mode '{}' is not known", mode);
    return inferBinary(in);
}

Tensors evalRoundedDiv(const Call& call) {
    constexpr bool kExactNumber = true;
    if (!call.attrs.has("rounding_mode")) return kDiv.eval(call);
    if (call.attrs.text("rounding_mode") == "floor") return kFloorDivide.eval(call);
    // PyTorch rounds the quotient of two 16-bit tensors to 16 bits before it truncates.
    if (isShortFloat(call.type().dtype) && call[1].count() > 1)
        return {kernels::map<float>(kDiv.eval(call).front(), call.type(), [](float x) { return std::trunc(x); })};
    return combine(call, [](auto a, auto b) { return truncatedQuotient(a, b); }, kExactNumber);
}

const OpDef kOtherArithmeticOps[] = {
    binaryOp("aten.fmod.Tensor", [](auto a, auto b) { return truncatedRemainder(a, b); }),
};

OpDef scaledSum(std::string_view name, double sign) {
    return {name, "self other | alpha=1", Elementwise, inferBinary, [=](const Call& call) {
                const double factor = sign * call.attrs.number("alpha");
                return combine(call, [=]<class T>(T a, T b) { return a + kernels::saturatedTo<T>(factor) * b; });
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

/// A rank-0 operand only decides the type when it is of a higher kind.
Type promotedType(const Type& a, const Type& b) {
    const Shape shape = kernels::broadcastShape(a.shape, b.shape);
    if (a.rank() > 0 && b.rank() == 0 && kindOf(b.dtype) <= kindOf(a.dtype)) return {a.dtype, shape};
    if (b.rank() > 0 && a.rank() == 0 && kindOf(a.dtype) <= kindOf(b.dtype)) return {b.dtype, shape};
    return {promoted(a.dtype, b.dtype), shape};
}

Tensors promotedOperands(const Call& call, bool exactNumber) {
    const DType result = call.type().dtype;
    const DType common = isFloat(result) ? result : promotedType(call[0].type(), call[1].type()).dtype;
    const bool staysExact = exactNumber && isShortFloat(common) && call[1].shape().empty();
    return {call[0].to(common), staysExact ? call[1] : call[1].to(common)};
}

Value withScalar(Builder& builder, const OpDef& op, Value value, double scalar) {
    return builder.add(op, {value, builder.scalar(scalar, builder.type(value).dtype)});
}

Value perChannelAffine(Builder& builder, Value value, Value gain, Value shift) {
    Shape shape(std::max<int64_t>(builder.type(value).rank() - 1, 1), 1);
    shape[0] = -1;
    if (gain) value = builder.add(kMul, {value, view(builder, gain, shape)});
    return shift ? builder.add(kAdd, {value, view(builder, shift, shape)}) : value;
}

Value generated(Builder& builder, const Type& type, std::function<double(int64_t)> element) {
    return builder.constant(
        Tensor::lazy(type, [type, element = std::move(element)] { return kernels::generate<double>(type, element); }));
}

const OpDef kRoundedDiv{"aten.div.Tensor_mode", "self other | rounding_mode", Elementwise, inferRoundedDiv,
                        evalRoundedDiv};
const OpDef kRemainder = binaryOp("aten.remainder.Tensor", [](auto a, auto b) { return floorRemainder(a, b); });
const OpDef kTensorPow = binaryOp(
    "aten.pow.Tensor_Tensor", [](auto a, auto b) { return kernels::power(a, b); }, inferBinary, "self exponent");
const OpDef kAtan2 =
    binaryOp("aten.atan2.default", []<class T>(T a, T b) { return static_cast<T>(std::atan2(a, b)); }, inferQuotient);
const OpDef kFloorDivide = binaryOp("aten.floor_divide.default", [](auto a, auto b) { return floorQuotient(a, b); });
const OpDef kMaximum = binaryOp("aten.maximum.default", [](auto a, auto b) { return a > b || std::isnan(a) ? a : b; });
const OpDef kMinimum = binaryOp("aten.minimum.default", [](auto a, auto b) { return a < b || std::isnan(a) ? a : b; });
const OpDef kAdd = scaledSum("aten.add.Tensor", 1);
const OpDef kSub = scaledSum("aten.sub.Tensor", -1);
const OpDef kMul = binaryOp("aten.mul.Tensor", std::multiplies());
const OpDef kDiv = binaryOp("aten.div.Tensor", std::divides(), inferQuotient);
const OpDef kCast{"aten._to_copy.default", "self | dtype=none", Elementwise, inferCast,
                  [](const Call& call) { return Tensors{call[0].to(call.type().dtype)}; }};

} // namespace dg::edge

dg::ops::OpList dg::ops::arithmeticOps() {
    using namespace edge;
    return listOf(kOtherArithmeticOps, {&kAdd, &kSub, &kMul, &kDiv, &kMaximum, &kMinimum, &kCast, &kFloorDivide,
                                        &kRoundedDiv, &kRemainder, &kTensorPow, &kAtan2});
}
