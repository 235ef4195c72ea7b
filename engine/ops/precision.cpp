#include "engine/ops/precision.h"

#include "engine/ops/edge/edge.h"

#include <cfloat>

namespace dg::edge {

double largestFinite(DType real) {
    switch (real) {
    case DType::F16: return 65504;
    case DType::BF16: return 0x1.fep127;
    case DType::F64: return DBL_MAX;
    default: return FLT_MAX;
    }
}

Value castTo(Builder& builder, Value value, DType dtype) {
    return builder.type(value).dtype == dtype ? value : builder.add(kCast, {value}, {{"dtype", dtype}});
}

Value asFloat(Builder& builder, Value value) {
    return isFloat(builder.type(value).dtype) ? value : castTo(builder, value, DType::F32);
}

Values inFloat32(Builder& builder, const Node& node, const OpDef::Decompose& parts) {
    const DType dtype = builder.type(node.input(0)).dtype;
    if (!isShortFloat(dtype)) return parts(builder, node);
    Node widened = node;
    for (Value& operand : widened.inputs)
        if (operand && isShortFloat(builder.type(operand).dtype)) operand = castTo(builder, operand, DType::F32);
    Values results = parts(builder, widened);
    for (Value& result : results)
        if (builder.type(result).dtype == DType::F32) result = castTo(builder, result, dtype);
    return results;
}

OpDef::Decompose inFloat32(OpDef::Decompose parts) {
    return [parts = std::move(parts)](Builder& builder, const Node& node) { return inFloat32(builder, node, parts); };
}

Values inFloat32(Builder& builder, const Node& node) {
    return inFloat32(builder, node, [](Builder& b, const Node& widened) {
        return b.addAll(*widened.op, widened.inputs, widened.attrs);
    });
}

bool takesExactNumber(std::string_view opName) {
    const std::string_view op = shortName(opName);
    return op == "mul" || op == "div" || op == "true_divide" || op == "floor_divide";
}

} // namespace dg::edge
