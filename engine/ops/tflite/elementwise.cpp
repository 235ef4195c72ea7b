#include "engine/kernels/elementwise.h"
#include "engine/ir/node_memo.h"
#include "engine/kernels/code_tables.h"
#include "engine/ops/families.h"
#include "engine/ops/tflite/codes.h"
#include "engine/ops/tflite/tflite.h"

#include <array>
#include <bit>
#include <cmath>

namespace dg::tfl {
namespace {

using namespace kernels;

Types inferBinary(const Operands& in) {
    return declaredResult(in, broadcastShape(activation(in, 0).shape, activation(in, 1).shape));
}

OpDef sumOp(std::string_view name, int32_t sign) {
    return {name, "a b | quant", Elementwise, inferBinary, [=](const Call& call) {
                const Quant &a = quantOf(call[0]), &b = quantOf(call[1]), &out = *call.type().quant;
                const double common = 2 * std::max(a.scale(), b.scale());
                const auto byA = Multiplier::forTflite(a.scale() / common),
                           byB = Multiplier::forTflite(b.scale() / common);
                const auto byOut = Multiplier::forTflite(common / (kSumHeadroom * double{out.scale()}));
                return Tensors{addCodes({{call[0], a.zeroPoint()}, byA}, {{call[1], b.zeroPoint()}, byB}, sign,
                                        {{byOut}, Rounding::Double, 0, out.zeroPoint()}, call.type())};
            }};
}

Tensors evalMul(const Call& call) {
    const Quant &a = quantOf(call[0]), &b = quantOf(call[1]), &out = *call.type().quant;
    const auto by = Multiplier::forTflite(a.scale() * b.scale() / out.scale());
    const auto zeroA = static_cast<int32_t>(a.zeroPoint()), zeroB = static_cast<int32_t>(b.zeroPoint());
    const Shape& shape = call.type().shape;
    const Tensor x = broadcast(call[0], shape), y = broadcast(call[1], shape);
    // Each factor fits 16 bits, which multiply in vectors on any machine.
    const Tensor products = generate<int32_t>(
        {DType::I32, shape}, [=, left = x.values<int8_t>().data(), right = y.values<int8_t>().data()](int64_t i) {
            return static_cast<int16_t>(left[i] - zeroA) * static_cast<int16_t>(right[i] - zeroB);
        });
    return {rescale(products, {{by}, Rounding::Double, 0, out.zeroPoint()}, call.type())};
}

template <class Choose> OpDef choiceOp(std::string_view name, Choose choose) {
    const auto infer = [](const Operands& in) {
        expectSameEncoding(in);
        return Types{in[0].withShape(broadcastShape(in[0].shape, in[1].shape))};
    };
    return {name, "a b", Elementwise, infer,
            [=](const Call& call) { return Tensors{zip<int32_t>(call[0], call[1], call.type(), choose)}; }};
}

Types inferUnary(const Operands& in) { return declaredResult(in, activation(in).shape); }

/// `function(code, from, to)` gives the result's code; it is tabulated for all 256.
Tensors tabulated(const Call& call, const auto& function) {
    const auto table = remembered(call.memo, [&] {
        CodeTable<int8_t> codes{};
        const Quant &from = quantOf(call[0]), &to = *call.type().quant;
        for (int code = INT8_MIN; code <= INT8_MAX; ++code)
            codes[code - INT8_MIN] = static_cast<int8_t>(saturated(function(code, from, to)));
        return codes;
    });
    return {lookUp(call[0], *table, call.type())};
}

template <class Function> OpDef unaryOp(std::string_view name, Function function) {
    return {name, "input | quant", Elementwise, inferUnary,
            [=](const Call& call) { return tabulated(call, function); }};
}

OpDef reluOp(std::string_view name, float low, float high) {
    return {name, "input | quant", Elementwise, inferUnary, [=](const Call& call) {
                const Quant& result = *call.type().quant;
                const auto bound = [&](float real) {
                    return std::llround(std::clamp(real / result.scale(), -512.0F, 512.0F));
                };
                const int64_t lowest = bound(low), highest = bound(high);
                const auto codeOf = [&](int64_t steps) {
                    return static_cast<int8_t>(saturated(steps + result.zeroPoint()));
                };
                if (result.sameEncoding(quantOf(call[0])))
                    return Tensors{clampCodes(call[0], codeOf(lowest), codeOf(highest), call.type())};
                const Multiplier by = Multiplier::forTflite(quantOf(call[0]).scale() / result.scale());
                return tabulated(call, [&](int code, const Quant& from, const Quant& to) {
                    return std::clamp(scaled(code - from.zeroPoint(), by), lowest, highest) + to.zeroPoint();
                });
            }};
}

OpDef lookupOp(std::string_view name, float (*function)(float)) {
    return unaryOp(name, [=](int code, const Quant& from, const Quant& to) {
        const float real = function(from.scale() * static_cast<float>(code - from.zeroPoint()));
        return std::llround(std::clamp(real * (1 / to.scale()), -512.0F, 512.0F)) + to.zeroPoint();
    });
}

int64_t absolute(int code, const Quant& from, const Quant& to) {
    return scaled(std::abs(code - from.zeroPoint()), Multiplier::forTflite(from.scale() / to.scale())) + to.zeroPoint();
}

Tensors evalLeakyRelu(const Call& call) {
    const auto slope = static_cast<float>(call.attrs.number("alpha"));
    return tabulated(call, [=](int code, const Quant& from, const Quant& to) {
        const int64_t x = code - from.zeroPoint();
        const float factor = x < 0 ? slope : 1;
        const int64_t size = scaled(x, Multiplier::forTflite(from.scale() * std::fabs(factor) / to.scale()));
        return (factor < 0 ? -size : size) + to.zeroPoint();
    });
}

Tensors evalPrelu(const Call& call) {
    const Quant &x = quantOf(call[0]), &slope = quantOf(call[1]), &out = *call.type().quant;
    const auto above = Multiplier::forTflite(x.scale() / out.scale()),
               below = Multiplier::forTflite(x.scale() * slope.scale() / out.scale());
    return {zip<int32_t>(call[0], call[1], call.type(), [&](int32_t code, int32_t slopeCode) {
        const int64_t value = code - x.zeroPoint();
        return saturated((value >= 0 ? scaled(value, above) : scaled(value * (slopeCode - slope.zeroPoint()), below)) +
                         out.zeroPoint());
    })};
}

int64_t halvedAwayFromZero(int64_t value, int times) {
    return times <= 0 ? value : (value + (int64_t{1} << (times - 1)) - (value < 0 ? 1 : 0)) >> times;
}

/// In 16-bit fixed point: the input at the result's scale, times a gate that rises from 0 at -3 to 1 at 3.
int64_t hardSwish(int code, const Quant& from, const Quant& to) {
    const auto narrow = [](int64_t value) { return std::clamp<int64_t>(value, INT16_MIN, INT16_MAX); };
    const auto times = [&](int64_t value, Multiplier by) {
        return (value * narrow((int64_t{by.mantissa} + 0x8000) >> 16) + 0x4000) >> 15;
    };
    const float step = from.scale() / 128;
    const auto toResult = Multiplier::forTflite(step / to.scale()),
               toGate = Multiplier::forTflite(step / (3.0F / 32768));
    const int64_t x = (code - from.zeroPoint()) * 128;
    const int64_t ramp = toGate.shift < 31 ? narrow(2 * times(narrow(x << (30 - toGate.shift)), toGate))
                                           : halvedAwayFromZero(times(x, toGate), toGate.shift - 31);
    return halvedAwayFromZero(((ramp + 0x8000) >> 1) * times(x, toResult) / 0x8000, toResult.shift - 31) +
           to.zeroPoint();
}

/// 2^20 over the root of a value from 1 to 255, by five Newton steps in fixed point with 28 fractional bits.
int64_t inverseRoot(int64_t value) {
    if (value == 1) return 1 << 20;
    const auto product = [](int64_t a, int64_t b) { return (a * b + (int64_t{1} << 30)) >> 31; };
    const int pairs = (std::countl_zero(static_cast<uint32_t>(value)) - 1) / 2 - 1;
    const int64_t half = (value << (2 * pairs)) >> 2;
    int64_t root = 1 << 28;
    for (int step = 0; step < 5; ++step)
        root = 8 * (product(3 << 27, root) - product(half, 64 * product(product(root, root), root)));
    return halvedAwayFromZero(product(root, 1518500250), 22 - pairs);
}

Tensors evalRsqrt(const Call& call) {
    if (std::ranges::any_of(call[0].values<int8_t>(), [&](int8_t code) { return code < quantOf(call[0]).zeroPoint(); }))
        reject("it takes the root of a negative value");
    return tabulated(call, [](int code, const Quant& from, const Quant& to) -> int64_t {
        if (code <= from.zeroPoint()) return INT8_MAX;
        Multiplier by = Multiplier::forTflite(1.0 / (std::sqrt(from.scale()) * to.scale()));
        by.shift += 20;
        return scaled(inverseRoot(code - from.zeroPoint()), by) + to.zeroPoint();
    });
}

} // namespace

const OpDef kAdd = sumOp("tfl.ADD", 1);
const OpDef kSub = sumOp("tfl.SUB", -1);
const OpDef kMul{"tfl.MUL", "a b | quant", Elementwise, inferBinary, evalMul};
const OpDef kMinimum = choiceOp("tfl.MINIMUM", [](int32_t a, int32_t b) { return std::min(a, b); });
const OpDef kMaximum = choiceOp("tfl.MAXIMUM", [](int32_t a, int32_t b) { return std::max(a, b); });
const OpDef kRelu = reluOp("tfl.RELU", 0, INFINITY);
const OpDef kRelu6 = reluOp("tfl.RELU6", 0, 6);
const OpDef kRelu0To1 = reluOp("tfl.RELU_0_TO_1", 0, 1);
const OpDef kReluN1To1 = reluOp("tfl.RELU_N1_TO_1", -1, 1);
const OpDef kLogistic = lookupOp("tfl.LOGISTIC", [](float x) { return 1 / (1 + std::exp(-x)); });
const OpDef kTanh = lookupOp("tfl.TANH", [](float x) { return std::tanh(x); });

const OpDef kExp = lookupOp("tfl.EXP", [](float x) { return std::exp(x); });
const OpDef kLog = lookupOp("tfl.LOG", [](float x) { return std::log(std::max(x, 0.0F)); });
const OpDef kAbs = unaryOp("tfl.ABS", absolute);
const OpDef kHardSwish = unaryOp("tfl.HARD_SWISH", hardSwish);
const OpDef kRsqrt{"tfl.RSQRT", "input | quant", Elementwise, inferUnary, evalRsqrt};
const OpDef kLeakyRelu{"tfl.LEAKY_RELU", "input | alpha quant", Elementwise, inferUnary, evalLeakyRelu};
const OpDef kPrelu{"tfl.PRELU", "input slope | quant", Elementwise, inferBinary, evalPrelu};

} // namespace dg::tfl

dg::ops::OpList dg::ops::tfliteElementwiseOps() {
    using namespace tfl;
    return {&kAdd,  &kSub, &kMul, &kMinimum, &kMaximum,   &kRelu,  &kRelu6,     &kRelu0To1, &kReluN1To1, &kLogistic,
            &kTanh, &kExp, &kLog, &kAbs,     &kHardSwish, &kRsqrt, &kLeakyRelu, &kPrelu,    &kQuantize,  &kDequantize};
}
