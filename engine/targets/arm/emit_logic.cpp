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
    if (!op.has(1)) return out.add(tosa::kLogicalNot, {out.operand(op, 0)});
    const Values pair{out.operand(op, 0), out.operand(op, 1)};
    if (node.is(edge::kLogicalAnd) || node.is(edge::kBitwiseAnd)) return out.add(tosa::kLogicalAnd, pair);
    return out.add(node.is(edge::kLogicalOr) || node.is(edge::kBitwiseOr) ? tosa::kLogicalOr : tosa::kLogicalXor, pair);
}

Value emitWhere(Lowering& out, const OpView& op) {
    Values operands{out.operand(op, 0)};
    for (const size_t i : {1, 2}) operands.push_back(atResultScale(out, op, out.operand(op, i), op.quant(i)));
    return out.add(tosa::kSelect, operands);
}

} // namespace dg::arm
