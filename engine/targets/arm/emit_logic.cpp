#include "engine/ops/tosa/tosa.h"
#include "engine/targets/arm/building_blocks.h"
#include "engine/targets/arm/emitters.h"

namespace dg::arm {

Value emitComparison(Lowering& out, const Site& site) {
    const Node& node = site.node;
    Values pair = commensurable(out, site).operands;
    if (node.is(edge::kLess) || node.is(edge::kLessEqual)) std::swap(pair[0], pair[1]);
    if (node.is(edge::kLess) || node.is(edge::kGreater)) return out.add(tosa::kGreater, pair);
    if (node.is(edge::kLessEqual) || node.is(edge::kGreaterEqual)) return out.add(tosa::kGreaterEqual, pair);
    const Value equal = out.add(tosa::kEqual, pair);
    return node.is(edge::kEqual) ? equal : out.add(tosa::kLogicalNot, {equal});
}

Value emitLogic(Lowering& out, const Site& site) {
    const Node& node = site.node;
    if (!site.has(1)) return out.add(tosa::kLogicalNot, {out.operand(site, 0)});
    const Values pair{out.operand(site, 0), out.operand(site, 1)};
    if (node.is(edge::kLogicalAnd) || node.is(edge::kBitwiseAnd)) return out.add(tosa::kLogicalAnd, pair);
    return out.add(node.is(edge::kLogicalOr) || node.is(edge::kBitwiseOr) ? tosa::kLogicalOr : tosa::kLogicalXor, pair);
}

Value emitWhere(Lowering& out, const Site& site) {
    Values operands{out.operand(site, 0)};
    for (const size_t i : {1, 2}) operands.push_back(atResultScale(out, site, out.operand(site, i), site.quant(i)));
    return out.add(tosa::kSelect, operands);
}

} // namespace dg::arm
