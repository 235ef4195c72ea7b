#include "engine/ops/tosa/tosa.h"
#include "engine/targets/arm/building_blocks.h"
#include "engine/targets/arm/emitters.h"

namespace dg::arm {

Value emitComparison(Lowering& out, const OpView& op) {
    const Node& node = op.node;
    Values pair = commensurable(out, op).operands;
    if (node.is(edge::kLess) || node.is(edge::kLessEqual)) std::swap(pair[0], pair[1]);
    if (node.is(edge::kLess) || node.is(edge::kGreater)) return out.add(tosa::kGreater, pair);
    if (node.is(edge::kLessEqual) || node.is(edge::kGreaterEqual)) return out.add(tosa::kGreaterEqual, pair);
    const Value equal = out.add(tosa::kEqual, pair);
    return node.is(edge::kEqual) ? equal : out.add(tosa::kLogicalNot, {equal});
}

Value emitLogic(Lowering& out, const OpView& op) {
    const Node& node = op.node;
    const auto added = [&](const OpDef& onBools, const OpDef& onBits) {
        return out.add(node.type().dtype == DType::Bool ? onBools : onBits,
                       op.has(1) ? commensurable(out, op).operands : Values{out.operand(op, 0)});
    };
    if (!op.has(1)) return added(tosa::kLogicalNot, tosa::kBitwiseNot);
    if (node.is(edge::kLogicalAnd) || node.is(edge::kBitwiseAnd)) return added(tosa::kLogicalAnd, tosa::kBitwiseAnd);
    if (node.is(edge::kLogicalOr) || node.is(edge::kBitwiseOr)) return added(tosa::kLogicalOr, tosa::kBitwiseOr);
    return added(tosa::kLogicalXor, tosa::kBitwiseXor);
}

Value emitWhere(Lowering& out, const OpView& op) {
    Values operands{out.operand(op, 0)};
    for (const size_t i : {1, 2}) operands.push_back(atResultScale(out, op, out.operand(op, i), op.quant(i)));
    return out.add(tosa::kSelect, operands);
}

} // namespace dg::arm
