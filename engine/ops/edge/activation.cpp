#include "engine/kernels/elementwise.h"
#include "engine/kernels/power.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/families.h"
#include "engine/ops/precision.h"

#include <cmath>
#include <numbers>

namespace dg::edge {
namespace {

constexpr double kInfinity = INFINITY;

Types inferFloatResult(const Operands& in) { return {{isFloat(in[0].dtype) ? in[0].dtype : DType::F32, in[0].shape}}; }

template <class Function> Tensors mapFloats(const Call& call, Function function) {
    if (call.type().dtype == DType::F64) return {kernels::map<double>(call[0], call.type(), function)};
    return {kernels::map<float>(call[0], call.type(), function)};
}

template <class Function> OpDef floatOp(std::string_view name, Function function, OpDef::Decompose parts = nullptr) {
    return {name,
            "self",
            Elementwise,
            inferFloatResult,
            [=](const Call& call) { return mapFloats(call, function); },
            std::move(parts)};
}

template <class Function> OpDef numberOp(std::string_view name, Function function) {
    return {name, "self", Elementwise, ops::likeFirst, [=](const Call& call) {
                return Tensors{kernels::inWorkingType(
                    call.type().dtype, [&]<class T>(T) { return kernels::map<T>(call[0], call.type(), function); })};
            }};
}

Bounds boundsIn(const Attrs& attrs) {
    if (attrs.find("min_val")) return {attrs.number("min_val"), attrs.number("max_val")};
    if (!attrs.find("min")) return {0, kInfinity};
    return {attrs.has("min") ? attrs.number("min") : -kInfinity, attrs.has("max") ? attrs.number("max") : kInfinity};
}

Tensors evalClamp(const Call& call) {
    const Bounds bounds = boundsIn(call.attrs);
    return {kernels::inWorkingType(call.type().dtype, [&]<class T>(T) {
        const T low = kernels::saturatedTo<T>(bounds.min), high = kernels::saturatedTo<T>(bounds.max);
        return kernels::map<T>(call[0], call.type(), [=](T x) { return std::min(std::max(x, low), high); });
    })};
}

/// The type that a Python number of a higher kind gives to a tensor.
DType promotedBy(DType dtype, const AttrValue* number) {
    if (std::get_if<double>(number) && !isFloat(dtype)) return DType::F32;
    return std::get_if<int64_t>(number) && dtype == DType::Bool ? DType::I64 : dtype;
}

OpDef clampOp(std::string_view name, const char* schema) {
    const auto infer = [](const Operands& in) {
        boundsIn(in.attrs);
        Type type = in[0];
        for (const char* bound : {"min", "max"}) type.dtype = promotedBy(type.dtype, in.attrs.find(bound));
        return Types{type};
    };
    return {name, schema, Elementwise | Clamps, infer, evalClamp};
}

Tensors evalGelu(const Call& call) {
    if (call.attrs.text("approximate") != "tanh")
        return mapFloats(call, []<class T>(T x) { return x / 2 * (1 + std::erf(x * (std::numbers::sqrt2_v<T> / 2))); });
    return mapFloats(call, []<class T>(T x) {
        constexpr T kSlope = std::numbers::sqrt2_v<T> * std::numbers::inv_sqrtpi_v<T>;
        return x / 2 * (1 + std::tanh(kSlope * (x + static_cast<T>(0.044715) * x * x * x)));
    });
}

Tensors evalLeakyRelu(const Call& call) {
    const double slope = call.attrs.number("negative_slope");
    return mapFloats(call, [=]<class T>(T x) { return x > 0 ? x : x * static_cast<T>(slope); });
}

template <class T> T shiftedRelu6(T x) { return std::min<T>(std::max<T>(x + 3, 0), 6); }

Value shiftedRelu6(Builder& b, Value x) {
    const Value shifted = b.add(kAdd, {x, b.scalar(3, b.type(x).dtype)});
    return b.add(kClamp, {shifted}, {{"min", 0.0}, {"max", 6.0}});
}

Values overSix(Builder& b, Value x) { return {b.add(kDiv, {x, b.scalar(6, b.type(x).dtype)})}; }

Tensors evalElu(const Call& call) {
    const double alpha = call.attrs.number("alpha"), scale = call.attrs.number("scale"),
                 inputScale = call.attrs.number("input_scale");
    return mapFloats(
        call, [=]<class T>(T x) { return static_cast<T>(scale * (x > 0 ? x : alpha * std::expm1(x * inputScale))); });
}

Tensors evalSoftplus(const Call& call) {
    const double beta = call.attrs.number("beta"), threshold = call.attrs.number("threshold");
    return mapFloats(call, [=]<class T>(T x) {
        return x * beta > threshold ? x : static_cast<T>(std::log1p(std::exp(x * beta)) / beta);
    });
}

Types inferPow(const Operands& in) { return {{promotedBy(in[0].dtype, in.attrs.find("exponent")), in[0].shape}}; }

Tensors evalPow(const Call& call) {
    const double exponent = call.attrs.number("exponent");
    if (!isFloat(call.type().dtype)) {
        const auto whole = kernels::saturatedTo<int64_t>(exponent);
        return {kernels::map<int64_t>(call[0], call.type(), [=](int64_t x) { return kernels::power(x, whole); })};
    }
    // As in PyTorch, a half is a square root, which differs from a power at minus infinity.
    if (exponent == 0.5 && call.type().dtype != DType::F16) return kSqrt.eval(call);
    if (exponent == -0.5 && call.type().dtype != DType::F16) return kRsqrt.eval(call);
    const double rounded = Tensor::of({call.type().dtype, {}}, {exponent}).doubles().front();
    return {kernels::map<double>(call[0], call.type(),
                                 [=](double x) { return rounded == 2 ? x * x : std::pow(x, rounded); })};
}

Values splitPrelu(Builder& b, const Node& node) {
    const Value x = node.input(0), below = b.add(kClamp, {x}, {{"max", 0.0}});
    const Value sloped =
        b.type(x).rank() < 2 ? b.add(kMul, {below, node.input(1)}) : perChannelAffine(b, below, node.input(1), {});
    return {b.add(kAdd, {b.add(kRelu, {x}), sloped})};
}

/// Leaves integers as they are.
OpDef roundingOp(std::string_view name, double (*round)(double)) {
    return numberOp(
        name, [=]<class T>(T x) { return std::is_integral_v<T> ? x : static_cast<T>(round(static_cast<double>(x))); });
}

/// By bisection, on the complement where that is the more precise.
double inverseErf(double x) {
    const double size = std::fabs(x);
    if (!(size < 1)) return size == 1 ? x * kInfinity : NAN;
    double low = 0, high = size < 0.5 ? size : 6;
    for (int step = 0; step < 56; ++step) {
        const double middle = (low + high) / 2;
        ((size < 0.5 ? std::erf(middle) < size : std::erfc(middle) > 1 - size) ? low : high) = middle;
    }
    return std::copysign(high, x);
}

const OpDef kOtherActivationOps[] = {
    floatOp("aten.asin.default", [](auto x) { return std::asin(x); }),
    floatOp("aten.acos.default", [](auto x) { return std::acos(x); }),
    floatOp("aten.sinh.default", [](auto x) { return std::sinh(x); }),
    floatOp("aten.cosh.default", [](auto x) { return std::cosh(x); }),
    floatOp("aten.asinh.default", [](auto x) { return std::asinh(x); }),
    floatOp("aten.acosh.default", [](auto x) { return std::acosh(x); }),
    floatOp("aten.atanh.default", [](auto x) { return std::atanh(x); }),
    floatOp("aten.erfc.default", [](auto x) { return std::erfc(x); }),
    floatOp("aten.erfinv.default", []<class T>(T x) { return static_cast<T>(inverseErf(x)); }),
    floatOp("aten.exp2.default", [](auto x) { return std::exp2(x); }),
    floatOp("aten.log_sigmoid.default",
            []<class T>(T x) { return std::min<T>(x, 0) - std::log1p(std::exp(-std::abs(x))); }),
    floatOp("aten.tan.default", [](auto x) { return std::tan(x); }),
    floatOp("aten.atan.default", [](auto x) { return std::atan(x); }),
    floatOp("aten.expm1.default", [](auto x) { return std::expm1(x); }),
    floatOp("aten.log1p.default", [](auto x) { return std::log1p(x); }),
    floatOp("aten.log2.default", [](auto x) { return std::log2(x); }),
    floatOp("aten.log10.default", [](auto x) { return std::log10(x); }),
    floatOp("aten.mish.default", [](auto x) { return x * std::tanh(std::log1p(std::exp(x))); }),

    {"aten.elu.default", "self | alpha=1 scale=1 input_scale=1", Elementwise, ops::likeFirstFloat, evalElu},
    {"aten.softplus.default", "self | beta=1 threshold=20", Elementwise, ops::likeFirstFloat, evalSoftplus},
};

} // namespace

const OpDef kPow{"aten.pow.Tensor_Scalar", "self | exponent", Elementwise, inferPow, evalPow};

Bounds clampBounds(const Node& node) { return boundsIn(node.attrs); }

const OpDef kRelu = clampOp("aten.relu.default", "self");
const OpDef kHardtanh = clampOp("aten.hardtanh.default", "self | min_val=-1.0 max_val=1.0");
const OpDef kClamp = clampOp("aten.clamp.default", "self | min=none max=none");
const OpDef kAbs = numberOp("aten.abs.default", [](auto x) { return std::abs(x); });
const OpDef kNeg = numberOp("aten.neg.default", [](auto x) { return -x; });
const OpDef kSigmoid = floatOp("aten.sigmoid.default", [](auto x) { return 1 / (1 + std::exp(-x)); });
const OpDef kTanh = floatOp("aten.tanh.default", [](auto x) { return std::tanh(x); });
const OpDef kExp = floatOp("aten.exp.default", [](auto x) { return std::exp(x); });
const OpDef kLog = floatOp("aten.log.default", [](auto x) { return std::log(x); });
const OpDef kSin = floatOp("aten.sin.default", [](auto x) { return std::sin(x); });
const OpDef kCos = floatOp("aten.cos.default", [](auto x) { return std::cos(x); });
const OpDef kFloor = roundingOp("aten.floor.default", [](double x) { return std::floor(x); });
const OpDef kCeil = roundingOp("aten.ceil.default", [](double x) { return std::ceil(x); });
const OpDef kTrunc = roundingOp("aten.trunc.default", [](double x) { return std::trunc(x); });
const OpDef kRound = roundingOp("aten.round.default", [](double x) { return std::nearbyint(x); });
const OpDef kSign = numberOp("aten.sign.default", []<class T>(T x) { return static_cast<T>((x > 0) - (x < 0)); });
const OpDef kPrelu{.name = "aten.prelu.default", .schema = "self weight", .decompose = splitPrelu};
const OpDef kErf = floatOp("aten.erf.default", [](auto x) { return std::erf(x); });
const OpDef kSqrt = floatOp("aten.sqrt.default", [](auto x) { return std::sqrt(x); });
const OpDef kRsqrt = floatOp("aten.rsqrt.default", [](auto x) { return 1 / std::sqrt(x); });
const OpDef kReciprocal = floatOp("aten.reciprocal.default", [](auto x) { return 1 / x; });
const OpDef kGelu{"aten.gelu.default", R"(self | approximate="none")", Elementwise, ops::likeFirstFloat, evalGelu};
const OpDef kLeakyRelu{"aten.leaky_relu.default", "self | negative_slope=0.01", Elementwise, ops::likeFirstFloat,
                       evalLeakyRelu};

const OpDef kHardsigmoid = floatOp(
    "aten.hardsigmoid.default", [](auto x) { return shiftedRelu6(x) / 6; },
    [](Builder& b, const Node& node) { return overSix(b, shiftedRelu6(b, node.input(0))); });
const OpDef kHardswish = floatOp(
    "aten.hardswish.default", [](auto x) { return x * shiftedRelu6(x) / 6; },
    inFloat32([](Builder& b, const Node& node) {
        return overSix(b, b.add(kMul, {node.input(0), shiftedRelu6(b, node.input(0))}));
    }));
const OpDef kSilu = floatOp(
    "aten.silu.default", [](auto x) { return x / (1 + std::exp(-x)); },
    [](Builder& b, const Node& node) {
        return Values{b.add(kMul, {node.input(0), b.add(kSigmoid, {node.input(0)})})};
    });

} // namespace dg::edge

dg::ops::OpList dg::ops::activationOps() {
    using namespace edge;
    return listOf(kOtherActivationOps, {&kRelu,  &kHardtanh,  &kClamp,       &kAbs,       &kNeg,   &kSigmoid,    &kTanh,
                                        &kExp,   &kLog,       &kErf,         &kSqrt,      &kRsqrt, &kReciprocal, &kPow,
                                        &kGelu,  &kLeakyRelu, &kHardsigmoid, &kHardswish, &kSilu,  &kSin,        &kCos,
                                        &kFloor, &kCeil,      &kPrelu,       &kTrunc,     &kRound, &kSign});
}
