#include "engine/kernels/elementwise.h"
#include "engine/kernels/code_tables.h"
#include "engine/kernels/rescale.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/families.h"
#include "engine/ops/tosa/rescaling.h"
#include "engine/ops/tosa/tosa.h"
#include "engine/support/error.h"

#include <bit>
#include <cmath>

namespace dg::tosa {
namespace {

using namespace kernels;

const Type& wideOperand(const Operands& in) {
    if (!isFloat(in[0].dtype) && in[0].dtype != DType::I32)
        reject("the input is {}, expected i32 or a float", toString(in[0]));
    return in[0];
}

Shape pairedShape(const Operands& in) {
    if (in[0].dtype != in[1].dtype || in[0].rank() != in[1].rank())
        reject("{} and {} differ in type or rank", toString(in[0]), toString(in[1]));
    return broadcastShape(in[0].shape, in[1].shape);
}

Types inferBinary(const Operands& in) { return {{wideOperand(in).dtype, pairedShape(in)}}; }

template <class Function> OpDef::Eval combining(Function function) {
    return [=](const Call& call) {
        if (call[0].dtype() == DType::I32) return Tensors{zip<int32_t>(call[0], call[1], call.type(), function)};
        return Tensors{inWorkingType(call[0].dtype(),
                                     [&]<class T>(T) { return zip<T>(call[0], call[1], call.type(), function); })};
    };
}

template <class Function> OpDef::Eval mapping(Function function) {
    return [=](const Call& call) {
        return Tensors{
            inWorkingType(call[0].dtype(), [&]<class T>(T) { return map<T>(call[0], call.type(), function); })};
    };
}

/// Computed in double, which keeps each within the error that the specification allows.
OpDef floatOp(std::string_view name, double (*function)(double)) {
    return {name, "input", Elementwise, ops::likeFirstFloat, [=](const Call& call) {
                return Tensors{
                    map<float>(call[0], call.type(), [=](float x) { return static_cast<float>(function(x)); })};
            }};
}

template <class Function> OpDef comparisonOp(std::string_view name, Function function) {
    return {name, "a b", Elementwise, [](const Operands& in) { return Types{{DType::Bool, inferBinary(in)[0].shape}}; },
            combining(function)};
}

template <class Function> OpDef logicalOp(std::string_view name, Function function) {
    return {name, "a b", Elementwise,
            [](const Operands& in) { return Types{boolOperand(in).withShape(pairedShape(in))}; }, combining(function)};
}

const Type& wordOperand(const Operands& in) {
    if (in[0].dtype != DType::I32) reject("the input is {}, and only i32 is supported", toString(in[0]));
    return in[0];
}

Types inferOnWords(const Operands& in) { return {wordOperand(in).withShape(pairedShape(in))}; }

const Type& integerOperand(const Operands& in) {
    if (in[0].dtype < DType::I8 || in[0].dtype > DType::I32)
        reject("the input is {}, expected i8, i16 or i32", toString(in[0]));
    return in[0];
}

OpDef bitsOp(std::string_view name, const OpDef& like) {
    return {name, "a b", Elementwise,
            [](const Operands& in) { return Types{integerOperand(in).withShape(pairedShape(in))}; },
            [&like](const Call& call) { return like.eval(call); }};
}

Tensors evalIntDiv(const Call& call) {
    return edge::kRoundedDiv.eval({{{"rounding_mode", std::string("trunc")}}, call.inputs, call.outputs});
}

/// The specification leaves other amounts than 0 to 31 undefined.
Tensors evalShiftRight(const Call& call) {
    const int32_t rounds = call.attrs.flag("round") ? 1 : 0;
    return {zip<int32_t>(call[0], call[1], call.type(), [rounds](int32_t value, int32_t amount) {
        const int32_t bits = amount & 31;
        return (value >> bits) + (bits > 0 ? (value >> (bits - 1)) & rounds : 0);
    })};
}

Tensors evalShiftLeft(const Call& call) {
    return {zip<int32_t>(call[0], call[1], call.type(),
                         [](int32_t value, int32_t amount) { return value << (amount & 31); })};
}

Tensors evalLeadingZeros(const Call& call) {
    return {map<int32_t>(call[0], call.type(),
                         [](int32_t value) { return std::countl_zero(static_cast<uint32_t>(value)); })};
}

Types inferSelect(const Operands& in) {
    const Shape shape = pairedShape({in.attrs, {&in[1], &in.ranked(2, boolOperand(in).rank())}});
    return {in[1].withShape(broadcastShape(in[0].shape, shape))};
}

Types inferMul(const Operands& in) {
    if (in.attrs.integer("shift") != 0) reject("a shift is not supported");
    return {{isFloat(in[0].dtype) ? in[0].dtype : DType::I32, pairedShape(in)}};
}

Tensors evalClamp(const Call& call) {
    const auto low = static_cast<float>(call.attrs.number("min_val")),
               high = static_cast<float>(call.attrs.number("max_val"));
    const auto code = [](float bound) { return static_cast<int8_t>(std::clamp<float>(bound, INT8_MIN, INT8_MAX)); };
    if (call[0].dtype() == DType::I8) return {clampCodes(call[0], code(low), code(high), call.type())};
    if (call[0].dtype() == DType::I16) {
        const auto wide = [](float bound) {
            return static_cast<int16_t>(std::clamp<float>(bound, INT16_MIN, INT16_MAX));
        };
        return {map<int16_t>(call[0], call.type(), [lowest = wide(low), highest = wide(high)](int16_t x) {
            return std::min(std::max(x, lowest), highest);
        })};
    }
    return {map<float>(call[0], call.type(), [=](float x) { return std::min(std::max(x, low), high); })};
}

Types inferClamp(const Operands& in) {
    if (!isFloat(in[0].dtype) && in[0].dtype != DType::I8 && in[0].dtype != DType::I16)
        reject("the input is {}, expected i8, i16 or a float", toString(in[0]));
    if (!(in.attrs.number("min_val") <= in.attrs.number("max_val"))) reject("the bounds are not in order");
    return {in[0]};
}

Types inferNegate(const Operands& in) {
    if (in.attrs.integer("input_zp") != 0 || in.attrs.integer("output_zp") != 0)
        reject("zero points are not supported");
    return {wideOperand(in)};
}

Types inferTable(const Operands& in) {
    const bool wide = in[0].dtype == DType::I16;
    if (in[0].dtype != in[1].dtype || (!wide && in[0].dtype != DType::I8))
        reject("the input and the table must both be i8 or i16");
    ops::expectShape(in, 1, {wide ? 513 : 256});
    return {{wide ? DType::I32 : DType::I8, in[0].shape}};
}

Tensors evalTable(const Call& call) {
    if (call[0].dtype() == DType::I16) return {lookUpWide(call[0], call[1])};
    CodeTable<int8_t> codes{};
    std::ranges::copy(call[1].values<int8_t>(), codes.begin());
    return {lookUp(call[0], codes, call.type())};
}

Types inferRescale(const Operands& in) {
    const DType from = in[0].dtype, to = in.attrs.dtype("dtype");
    const Rescaling how = rescalingOf(in.attrs);
    if (from < DType::I8 || from > DType::I48 || to < DType::I8 || to > DType::I32)
        reject("it cannot take {} to {}", toString(from), toString(to));
    checkZeroPoint(in.attrs, "input_zp", from);
    checkZeroPoint(in.attrs, "output_zp", to);
    if ((in.attrs.flag("input_unsigned") && from != DType::I8) || (in.attrs.flag("output_unsigned") && to != DType::I8))
        reject("only i8 is read or written as unsigned here");
    if (from == DType::I48 && in.attrs.flag("scale32")) reject("an i48 input needs a 16-bit multiplier");
    if (std::ssize(how.multipliers) != (in.attrs.flag("per_channel") ? in[0].size(-1) : 1))
        reject("the multipliers do not match the channels");
    return {{to, in[0].shape}};
}

/// An unsigned byte less 128 is the signed one with its top bit flipped. Zero points are held as bytes too.
Tensors evalRescale(const Call& call) {
    const auto flipped = [](const Tensor& codes) {
        return map<int32_t>(codes, codes.type(), [](int32_t code) { return code < 0 ? code + 128 : code - 128; });
    };
    const bool readsUnsigned = call.attrs.flag("input_unsigned"), writesUnsigned = call.attrs.flag("output_unsigned");
    Rescaling how = rescalingOf(call.attrs);
    if (readsUnsigned) how.inputZeroPoint = (how.inputZeroPoint & 0xff) - 128;
    if (writesUnsigned) how.outputZeroPoint = (how.outputZeroPoint & 0xff) - 128;
    const Tensor result = rescale(readsUnsigned ? flipped(call[0]) : call[0], how, call.type());
    return {writesUnsigned ? flipped(result) : result};
}

/// Unlike PyTorch, TOSA rounds a float to the nearest integer, and saturates.
Tensors evalCast(const Call& call) {
    const DType to = call.type().dtype;
    if (!isFloat(call[0].dtype()) || isFloat(to)) return {call[0].to(to)};
    const auto low = static_cast<double>(lowestOf(to)), high = static_cast<double>(highestOf(to));
    return {map<double>(call[0], call.type(), [=](double x) { return std::clamp(std::nearbyint(x), low, high); })};
}

} // namespace

Rescaling rescalingOf(const Attrs& attrs) {
    const Ints mantissas = attrs.ints("multiplier"), shifts = attrs.ints("shift");
    if (mantissas.size() != shifts.size())
        reject("found {} multipliers and {} shifts", mantissas.size(), shifts.size());
    Rescaling how{.inputZeroPoint = attrs.integer("input_zp"), .outputZeroPoint = attrs.integer("output_zp")};
    for (size_t i = 0; i < shifts.size(); ++i) {
        if (shifts[i] < 2 || shifts[i] > 62 || mantissas[i] < 0 ||
            mantissas[i] > (attrs.flag("scale32") ? INT32_MAX : INT16_MAX))
            reject("multiplier {} with shift {} is out of range", mantissas[i], shifts[i]);
        how.multipliers.push_back({static_cast<int32_t>(mantissas[i]), static_cast<int32_t>(shifts[i])});
    }
    return how;
}

const OpDef kAdd{"tosa.ADD", "a b", Elementwise, inferBinary, combining(std::plus())};
const OpDef kSub{"tosa.SUB", "a b", Elementwise, inferBinary, combining(std::minus())};
const OpDef kMul{"tosa.MUL", "a b | shift=0", Elementwise, inferMul, combining(std::multiplies())};
const OpDef kMaximum{"tosa.MAXIMUM", "a b", Elementwise, inferBinary,
                     [](const Call& call) { return edge::kMaximum.eval(call); }};
const OpDef kMinimum{"tosa.MINIMUM", "a b", Elementwise, inferBinary,
                     [](const Call& call) { return edge::kMinimum.eval(call); }};
const OpDef kShiftRight{"tosa.ARITHMETIC_RIGHT_SHIFT", "a b | round=false", Elementwise, inferOnWords, evalShiftRight};
const OpDef kShiftLeft{"tosa.LOGICAL_LEFT_SHIFT", "a b", Elementwise, inferOnWords, evalShiftLeft};
const OpDef kIntDiv{"tosa.INTDIV", "a b", Elementwise, inferOnWords, evalIntDiv};
const OpDef kBitwiseAnd = bitsOp("tosa.BITWISE_AND", edge::kBitwiseAnd);
const OpDef kBitwiseOr = bitsOp("tosa.BITWISE_OR", edge::kBitwiseOr);
const OpDef kBitwiseXor = bitsOp("tosa.BITWISE_XOR", edge::kBitwiseXor);
const OpDef kBitwiseNot{"tosa.BITWISE_NOT", "input", Elementwise,
                        [](const Operands& in) { return Types{integerOperand(in)}; },
                        [](const Call& call) { return edge::kBitwiseNot.eval(call); }};
const OpDef kLeadingZeros{"tosa.CLZ", "input", Elementwise, [](const Operands& in) { return Types{wordOperand(in)}; },
                          evalLeadingZeros};
const OpDef kSelect{"tosa.SELECT", "condition a b", Elementwise, inferSelect,
                    [](const Call& call) { return edge::kWhere.eval(call); }};
const OpDef kEqual = comparisonOp("tosa.EQUAL", std::equal_to());
const OpDef kGreater = comparisonOp("tosa.GREATER", std::greater());
const OpDef kGreaterEqual = comparisonOp("tosa.GREATER_EQUAL", std::greater_equal());
const OpDef kLogicalAnd = logicalOp("tosa.LOGICAL_AND", std::logical_and());
const OpDef kLogicalOr = logicalOp("tosa.LOGICAL_OR", std::logical_or());
const OpDef kLogicalXor = logicalOp("tosa.LOGICAL_XOR", std::not_equal_to());
const OpDef kLogicalNot{"tosa.LOGICAL_NOT", "input", Elementwise, ops::likeFirst, mapping(std::logical_not())};
const OpDef kClamp{"tosa.CLAMP", "input | min_val max_val", Elementwise, inferClamp, evalClamp};
const OpDef kAbs{"tosa.ABS", "input", Elementwise, [](const Operands& in) { return Types{wideOperand(in)}; },
                 mapping([](auto x) { return std::abs(x); })};
const OpDef kNegate{"tosa.NEGATE", "input | input_zp=0 output_zp=0", Elementwise, inferNegate, mapping(std::negate())};
const OpDef kTable{"tosa.TABLE", "input table", 0, inferTable, evalTable};
const OpDef kRescale{"tosa.RESCALE",
                     "input | dtype multiplier shift input_zp=0 output_zp=0 scale32=true per_channel=false "
                     "input_unsigned=false output_unsigned=false",
                     Elementwise, inferRescale, evalRescale};
const OpDef kCast{"tosa.CAST", "input | dtype", Elementwise,
                  [](const Operands& in) { return Types{{in.attrs.dtype("dtype"), in[0].shape}}; }, evalCast};
const OpDef kSigmoid = floatOp("tosa.SIGMOID", [](double x) { return 1 / (1 + std::exp(-x)); });
const OpDef kTanh = floatOp("tosa.TANH", [](double x) { return std::tanh(x); });
const OpDef kErf = floatOp("tosa.ERF", [](double x) { return std::erf(x); });
const OpDef kExp = floatOp("tosa.EXP", [](double x) { return std::exp(x); });
const OpDef kLog = floatOp("tosa.LOG", [](double x) { return std::log(x); });
const OpDef kRsqrt = floatOp("tosa.RSQRT", [](double x) { return 1 / std::sqrt(x); });
const OpDef kReciprocal = floatOp("tosa.RECIPROCAL", [](double x) { return 1 / x; });
const OpDef kSin = floatOp("tosa.SIN", [](double x) { return std::sin(x); });
const OpDef kCos = floatOp("tosa.COS", [](double x) { return std::cos(x); });
const OpDef kFloor = floatOp("tosa.FLOOR", [](double x) { return std::floor(x); });
const OpDef kCeil = floatOp("tosa.CEIL", [](double x) { return std::ceil(x); });

} // namespace dg::tosa

dg::ops::OpList dg::ops::tosaElementwiseOps() {
    using namespace tosa;
    return {&kAdd,       &kSub,        &kMul,        &kEqual,      &kLogicalNot,   &kClamp,        &kAbs,
            &kNegate,    &kTable,      &kRescale,    &kCast,       &kSigmoid,      &kTanh,         &kErf,
            &kExp,       &kLog,        &kRsqrt,      &kReciprocal, &kFloor,        &kCeil,         &kSin,
            &kCos,       &kMaximum,    &kMinimum,    &kSelect,     &kGreater,      &kGreaterEqual, &kLogicalAnd,
            &kLogicalOr, &kLogicalXor, &kShiftRight, &kShiftLeft,  &kLeadingZeros, &kIntDiv,       &kBitwiseAnd,
            &kBitwiseOr, &kBitwiseXor, &kBitwiseNot};
}
