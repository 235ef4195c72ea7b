#pragma once

#include "engine/formats/flat_fields.h"
#include "engine/ir/op.h"

// The table of TFLite operators and types, which serves the writer and the reader.
namespace dg::tflite_wire {

/// How one of our TFLite ops is laid out in the file.
struct OperatorRow {
    const OpDef* op;
    int code;
    /// The first version that takes int8.
    int version;
    uint8_t optionsType = 0;
    FlatFields options = {};
    /// Attributes that the file holds as constant i32 operands, from position `firstList` on.
    std::vector<std::string_view> listOperands = {};
    ptrdiff_t firstList = 1;
};

const std::vector<OperatorRow>& operatorRows();
/// Of any operator, also one that has no row.
std::string operatorName(int code);

struct TypeRow {
    DType dtype;
    uint8_t code;
};
constexpr TypeRow kTypeRows[] = {{DType::F32, 0},  {DType::F16, 1}, {DType::I32, 2}, {DType::U8, 3},  {DType::I64, 4},
                                 {DType::Bool, 6}, {DType::I16, 7}, {DType::I8, 9},  {DType::F64, 10}};

} // namespace dg::tflite_wire
