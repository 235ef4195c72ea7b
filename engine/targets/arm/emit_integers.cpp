// Ops that only plain integers have.
#include "engine/ops/tosa/tosa.h"
#include "engine/targets/arm/building_blocks.h"
#include "engine/targets/arm/emitters.h"

namespace dg::arm {

Value emitShift(Lowering& out, const OpView& op) {
    Values pair = commensurable(out, op).operands;
    for (Value& operand : pair) operand = castTo(out, operand, DType::I32);
    return castTo(out, out.add(op.node.is(edge::kShiftLeft) ? tosa::kShiftLeft : tosa::kShiftRight, pair),
                  op.node.type().dtype);
}

/// INTDIV rounds towards zero, which is one above the floor where the rest and the divisor differ in sign.
Value emitIntegerDivision(Lowering& out, const OpView& op) {
    const Values pair = commensurable(out, op).operands;
    const Value a = pair[0], b = pair[1], truncated = out.add(tosa::kIntDiv, pair);
    if (op.node.is(edge::kRoundedDiv) && op.attrs().text("rounding_mode") == "trunc") return truncated;
    const Value rest = out.add(tosa::kSub, {a, out.add(tosa::kMul, {truncated, b})});
    const auto signOf = [&](Value value) {
        return againstConstant(out, tosa::kMinimum, againstConstant(out, tosa::kMaximum, value, -1), 1);
    };
    const Value step = againstConstant(out, tosa::kMinimum, out.add(tosa::kMul, {signOf(rest), signOf(b)}), 0);
    const Value floored = out.add(tosa::kAdd, {truncated, step});
    return op.node.is(edge::kRemainder) ? out.add(tosa::kSub, {a, out.add(tosa::kMul, {floored, b})}) : floored;
}

} // namespace dg::arm
