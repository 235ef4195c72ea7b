#include "engine/formats/tosa/operators.h"

#include "engine/ops/tosa/tosa.h"
#include "engine/support/text.h"

#include <algorithm>
#include <cstring>

namespace dg::tosa_wire {

const std::vector<OperatorRow>& operatorRows() {
    using namespace tosa;
    using Field = FlatField::Kind;
    using enum AttrOperand::Kind;
    static const std::vector<OperatorRow> rows = [] {
        const auto list = [](std::string_view name, int slot) { return FlatField{name, slot, Field::Ints}; };
        const auto fixed = [](std::string_view name, int slot, Field kind, int value) {
            return FlatField{name, slot, kind, 0, value};
        };
        const auto keepsNan = [&](int slot) { return fixed("NaN mode", slot, Field::Int, 1); };
        const FlatFields convolution{list("pad", 0), list("stride", 1), list("dilation", 2), {kAccumulatorField, 4}};
        const std::vector<AttrOperand> weightedZeros{{"input_zp", LikeFirst}, {"weight_zp", LikeSecond}};
        const std::vector<AttrOperand> bothZeros{{"input_zp", LikeFirst}, {"output_zp", LikeResult}};
        const FlatField axis{"axis", 0};
        return std::vector<OperatorRow>{
            {&kArgmax, 1, {axis, keepsNan(1)}},
            {&kAvgPool, 2, {list("kernel", 0), list("stride", 1), list("pad", 2), {kAccumulatorField, 3}}, bothZeros},
            {&kConv, 3, convolution, weightedZeros},
            {&kDepthwiseConv, 5, convolution, weightedZeros},
            {&kMatmul, 7, {}, {{"a_zp", LikeFirst}, {"b_zp", LikeSecond}}},
            {&kMaxPool, 8, {list("kernel", 0), list("stride", 1), list("pad", 2), keepsNan(3)}},
            {&kTransposeConv, 10, {list("out_pad", 0), list("stride", 1), {kAccumulatorField, 3}}, weightedZeros},
            {&kClamp, 11, {{"min_val", 0, Field::Bytes}, {"max_val", 1, Field::Bytes}, keepsNan(2)}},
            {&kErf, 12},
            {&kSigmoid, 13},
            {&kTanh, 14},
            {&kAdd, 15},
            {&kShiftRight, 16, {{"round", 0, Field::Flag}}},
            {&kBitwiseAnd, 17},
            {&kBitwiseOr, 18},
            {&kBitwiseXor, 19},
            {&kIntDiv, 20},
            {&kLogicalAnd, 21},
            {&kShiftLeft, 22},
            {&kLogicalOr, 24},
            {&kLogicalXor, 25},
            {&kMaximum, 26, {keepsNan(0)}},
            {&kMinimum, 27, {keepsNan(0)}},
            {&kMul, 28, {}, {{"shift", Shifts}}},
            {&kSub, 30},
            {&kTable, 31},
            {&kAbs, 32},
            {&kBitwiseNot, 33},
            {&kCeil, 34},
            {&kLeadingZeros, 35},
            {&kCos, 36},
            {&kExp, 37},
            {&kFloor, 38},
            {&kLog, 39},
            {&kLogicalNot, 40},
            {&kNegate, 41, {}, bothZeros},
            {&kReciprocal, 42},
            {&kRsqrt, 43},
            {&kSin, 44},
            {&kSelect, 45},
            {&kEqual, 46},
            {&kGreater, 47},
            {&kGreaterEqual, 48},
            {&kReduceAll, 49, {axis}},
            {&kReduceAny, 50, {axis}},
            {&kReduceMax, 51, {axis, keepsNan(1)}},
            {&kReduceMin, 52, {axis, keepsNan(1)}},
            {&kReduceProduct, 53, {axis}},
            {&kReduceSum, 54, {axis}},
            {&kConcat, 55, {axis}},
            {&kPad, 56, {}, {{"padding"}, {"value", LikeFirst}}},
            {&kReshape, 57, {}, {{"shape"}}},
            {&kReverse, 58, {axis}},
            {&kSlice, 59, {}, {{"start"}, {"size"}}},
            {&kTile, 60, {}, {{"multiples"}}},
            {&kTranspose, 61, {list("perms", 0)}},
            {&kGather, 62},
            {&kScatter, 63},
            {&kResize, 64, {{"mode", 0}}, {{"scale"}, {"offset"}, {"border"}}},
            {&kCast, 65},
            {&kRescale,
             66,
             {{"scale32", 0, Field::Flag},
              fixed("rounding mode", 1, Field::Int, 1),
              {"per_channel", 2, Field::Flag},
              {"input_unsigned", 3, Field::Flag},
              {"output_unsigned", 4, Field::Flag}},
             {{"multiplier", Multipliers}, {"shift", Shifts}, bothZeros[0], bothZeros[1]}},
            {&kIdentity, 68},
        };
    }();
    return rows;
}

/// Writers may pad the data to a multiple of 8 bytes.
Tensor tensorOf(const Type& type, Bytes bytes) {
    if (type.dtype == DType::Other) reject("its type is not supported");
    const int64_t needed = type.dtype == DType::I48 ? type.count() * kBytesOfI48 : type.byteCount();
    if (std::ssize(bytes) < needed) reject("found {} bytes, but {} needs {}", bytes.size(), toString(type), needed);
    bytes.resize(needed);
    if (type.dtype != DType::I48) return {type, std::move(bytes)};
    Tensor wide(type);
    const uint8_t* next = bytes.data();
    for (int64_t& value : wide.edit<int64_t>()) {
        std::memcpy(&value, next, kBytesOfI48);
        next += kBytesOfI48;
        value = value << 16 >> 16;
    }
    return wide;
}

AttrValue numberIn(const Tensor& element) {
    if (element.count() == 0) reject("a constant operand is empty");
    return isFloat(element.dtype()) ? AttrValue(element.doubles()[0]) : element.ints()[0];
}

void setFromOperand(Attrs& attrs, const AttrOperand& operand, const Tensor& value) {
    using enum AttrOperand::Kind;
    const bool isList =
        operand.kind == Shape || operand.kind == Multipliers || (operand.kind == Shifts && attrs.has("scale32"));
    // A zero point is a whole number, also in a float tensor.
    const bool isZeroPoint = operand.attr.ends_with("_zp");
    attrs.set(operand.attr, isList ? AttrValue(value.ints()) : numberIn(isZeroPoint ? value.to(DType::I64) : value));
}

Value addDeclared(Builder& builder, const OpDef& op, const Values& inputs, Attrs attrs, const Type& declared) {
    if (std::ranges::count(op.schema.settings, "dtype", &Schema::Setting::name) > 0) attrs.set("dtype", declared.dtype);
    const Value result = builder.add(op, inputs, attrs);
    if (builder.type(result) != declared)
        reject("the file gives its result as {}, but {} gives {}", toString(declared), op.name,
               toString(builder.type(result)));
    return result;
}

std::string operatorName(uint32_t code) {
    static const auto names =
        split("UNKNOWN ARGMAX AVG_POOL2D CONV2D CONV3D DEPTHWISE_CONV2D FFT2D MATMUL MAX_POOL2D RFFT2D "
              "TRANSPOSE_CONV2D CLAMP ERF SIGMOID TANH ADD ARITHMETIC_RIGHT_SHIFT BITWISE_AND BITWISE_OR BITWISE_XOR "
              "INTDIV LOGICAL_AND LOGICAL_LEFT_SHIFT LOGICAL_RIGHT_SHIFT LOGICAL_OR LOGICAL_XOR MAXIMUM MINIMUM MUL "
              "POW SUB TABLE ABS BITWISE_NOT CEIL CLZ COS EXP FLOOR LOG LOGICAL_NOT NEGATE RECIPROCAL RSQRT SIN SELECT "
              "EQUAL GREATER GREATER_EQUAL REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_MIN REDUCE_PRODUCT REDUCE_SUM "
              "CONCAT PAD RESHAPE REVERSE SLICE TILE TRANSPOSE GATHER SCATTER RESIZE CAST RESCALE CONST IDENTITY "
              "CUSTOM COND_IF WHILE_LOOP VARIABLE VARIABLE_WRITE VARIABLE_READ CONST_SHAPE",
              ' ');
    return code < names.size() ? names[code] : fmt::format("OPERATOR_{}", code);
}

} // namespace dg::tosa_wire
