#pragma once

#include "engine/formats/flat_fields.h"
#include "engine/ir/builder.h"

// The table of TOSA operators and types, which serves the writer and the reader.
namespace dg::tosa_wire {

/// An attribute that the file holds as a constant operand, after the op's own.
struct AttrOperand {
    enum class Kind {
        Shape,
        /// One value, with the dtype of the first operand, the second, or the result.
        LikeFirst,
        LikeSecond,
        LikeResult,
        Shifts,
        Multipliers,
    };
    std::string_view attr;
    Kind kind = Kind::Shape;
};

/// How one of our TOSA ops is laid out in the file. Its attribute table has the same number as the operator.
struct OperatorRow {
    const OpDef* op;
    uint32_t code;
    FlatFields fields = {};
    std::vector<AttrOperand> attrOperands = {};
};

const std::vector<OperatorRow>& operatorRows();
/// Of any operator, also one that has no row.
std::string operatorName(uint32_t code);

// For the readers of TOSA and of VGF files.
Tensor tensorOf(const Type& type, Bytes bytes);
/// Its first element.
AttrValue numberIn(const Tensor& element);
void setFromOperand(Attrs& attrs, const AttrOperand& operand, const Tensor& value);
/// Rejects an op whose result is not as the file declares it.
Value addDeclared(Builder& builder, const OpDef& op, const Values& inputs, Attrs attrs, const Type& declared);

constexpr uint32_t kConstCode = 67, kConstShapeCode = 75;
/// A field that follows from the operand's type, and so is not an attribute of ours.
constexpr std::string_view kAccumulatorField = "acc_type";
/// Fields that hold the raw bytes of one element.
constexpr std::string_view kElementFields[] = {"min_val", "max_val"};

struct TypeRow {
    DType dtype;
    uint32_t code;
};
constexpr TypeRow kTypeRows[] = {{DType::Bool, 1}, {DType::I8, 3},  {DType::I16, 4}, {DType::I32, 5},
                                 {DType::I48, 6},  {DType::F32, 7}, {DType::F16, 8}, {DType::BF16, 9}};
/// Only for weights, two to a byte with the first in the low bits. In memory they are i8.
constexpr uint32_t kInt4Code = 2;
/// In the file, that is; in memory it takes eight.
constexpr int64_t kBytesOfI48 = 6;

} // namespace dg::tosa_wire
