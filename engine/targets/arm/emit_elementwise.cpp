#include "engine/ops/elementwise_ops.h"
#include "engine/ops/tosa/tosa.h"
#include "engine/targets/arm/building_blocks.h"
#include "engine/targets/arm/emitters.h"

#include <cmath>

namespace dg::arm {
namespace {

/// Both operands of a binary op. The U55 can broadcast only one of them.
Values pairOf(Lowering& out, const OpView& op) {
    Values pair{out.operand(op, 0), out.operand(op, 1)};
    const Shape shape = inLayout(op, op.node.type().shape);
    if (out.shape(pair[0]) != shape && out.shape(pair[1]) != shape) pair[0] = tiledTo(out, pair[0], shape);
    for (Value& value : pair)
        if (const Tensor* scalar = out.constantOf(value); scalar && !op.cluster())
            value = out.constant(scalar->to(operandType(op)));
    return pair;
}

Value quantized(Builder& out, Value real, const Quant& quant) {
    const auto reach = [&](int64_t code) { return static_cast<double>(code - quant.zeroPoint()); };
    const Value steps = againstConstant(out, tosa::kMul, castTo(out, real, DType::F32), 1.0F / quant.scale());
    const Value whole = castTo(out, clamped(out, steps, {reach(quant.min), reach(quant.max)}, nullptr), DType::I32);
    return rescale(out, whole, {1}, 0, quant.dtype, quant.zeroPoint());
}

Value dequantized(Builder& out, Value codes, const Quant& quant, DType dtype) {
    Value real = castTo(out, codes, DType::F32);
    if (quant.zeroPoint() != 0) real = againstConstant(out, tosa::kSub, real, static_cast<double>(quant.zeroPoint()));
    return castTo(out, againstConstant(out, tosa::kMul, real, quant.scale()), dtype);
}

/// As PyTorch casts: towards zero, and with only zero being false.
Value castLikePyTorch(Builder& out, Value value, DType to) {
    const DType from = out.type(value).dtype;
    if (from == DType::Bool && isFloat(to)) return castTo(out, castTo(out, value, DType::I8), to);
    if (!isFloat(from) || isFloat(to)) return castTo(out, value, to);
    if (to == DType::Bool) return out.add(tosa::kLogicalNot, {againstConstant(out, tosa::kEqual, value, 0)});
    const Value down = out.add(tosa::kFloor, {clamped(out, value, {0, INFINITY}, nullptr)});
    const Value up = out.add(tosa::kCeil, {clamped(out, value, {-INFINITY, 0}, nullptr)});
    return castTo(out, out.add(tosa::kAdd, {down, up}), to);
}

/// Null if TOSA has no operator for it.
const OpDef* floatFunctionFor(const OpDef& op) {
    static const std::map<const OpDef*, const OpDef*> functions = {
        {&edge::kSigmoid, &tosa::kSigmoid}, {&edge::kTanh, &tosa::kTanh},   {&edge::kErf, &tosa::kErf},
        {&edge::kExp, &tosa::kExp},         {&edge::kLog, &tosa::kLog},     {&edge::kAbs, &tosa::kAbs},
        {&edge::kNeg, &tosa::kNegate},      {&edge::kRsqrt, &tosa::kRsqrt}, {&edge::kReciprocal, &tosa::kReciprocal},
        {&edge::kSin, &tosa::kSin},         {&edge::kCos, &tosa::kCos},     {&edge::kFloor, &tosa::kFloor},
        {&edge::kCeil, &tosa::kCeil}};
    return functions.contains(&op) ? functions.at(&op) : nullptr;
}

} // namespace

DType operandType(const OpView& op) {
    return op.node.op->has(Compares) ? edge::promotedType(op.type(0), op.type(1)).dtype : op.node.type().dtype;
}

Commensurable commensurable(Lowering& out, const OpView& op) {
    const Values pair = pairOf(out, op);
    if (!op.cluster()) return {pair};
    // A common step fine enough to lose nothing, with one bit left for the carry.
    const Quant &a = *op.quant(0), &b = *op.quant(1);
    const double step =
        2 * double{std::max(a.scale(), b.scale())} / (a.dtype == DType::I16 || b.dtype == DType::I16 ? 0x1p12 : 0x1p20);
    return {{widened(out, pair[0], a, step), widened(out, pair[1], b, step)}, step};
}

Value emitAtCommonScale(Lowering& out, const OpView& op) {
    static const std::map<const OpDef*, const OpDef*> counterparts = {{&edge::kAdd, &tosa::kAdd},
                                                                      {&edge::kSub, &tosa::kSub},
                                                                      {&edge::kMaximum, &tosa::kMaximum},
                                                                      {&edge::kMinimum, &tosa::kMinimum}};
    const auto [operands, step] = commensurable(out, op);
    const Value result = out.add(*counterparts.at(op.node.op), operands);
    return op.cluster() ? narrowed(out, op, result, {step}) : result;
}

Value emitMul(Lowering& out, const OpView& op) {
    const Values pair = pairOf(out, op);
    if (!op.cluster()) return out.add(tosa::kMul, pair);
    const Quant &a = *op.quant(0), &b = *op.quant(1);
    const Value product =
        out.add(tosa::kMul, {widened(out, pair[0], a, a.scale()), widened(out, pair[1], b, b.scale())});
    return narrowed(out, op, product, {double{a.scale()} * b.scale()});
}

Value emitClamp(Lowering& out, const OpView& op) {
    return clamped(out, atResultScale(out, op, out.operand(op, 0), op.quant(0)), edge::clampBounds(op.node),
                   op.resultQuant());
}

Value emitFunction(Lowering& out, const OpView& op) {
    if (op.cluster()) return lookUp(out, op);
    const OpDef* own = floatFunctionFor(*op.node.op);
    const bool takesIt = isFloat(op.type(0).dtype) || op.node.is(edge::kAbs) || op.node.is(edge::kNeg);
    return own && takesIt ? out.add(*own, {out.operand(op, 0)}) : emitInParts(out, op);
}

Value emitCast(Lowering& out, const OpView& op) {
    Value value = out.operand(op, 0);
    const QuantPtr from = op.quant(0), to = op.resultQuant();
    if (from && to) return atResultScale(out, op, value, from);
    if (to && !from && op.node.type().dtype == DType::F32 && !isFloat(op.type(0).dtype)) {
        // Integers are codes already, at scale 1.
        if (op.type(0).dtype == DType::Bool) value = castTo(out, value, DType::I8);
        return atResultScale(out, op, value, share(Quant::perTensor(1, 0, out.type(value).dtype)));
    }
    if (from) value = dequantized(out, value, *from, op.graph().type(op.node.input(0)).dtype);
    value = castLikePyTorch(out, value, op.node.type().dtype);
    return to ? quantized(out, value, *to) : value;
}

Value emitQuantize(Lowering& out, const OpView& op) {
    if (op.cluster()) return atResultScale(out, op, out.operand(op, 0), op.quant(0));
    return quantized(out, out.operand(op, 0), *op.attrs().quant());
}

Value emitDequantize(Lowering& out, const OpView& op) {
    return dequantized(out, out.operand(op, 0), *op.attrs().quant(), op.node.type().dtype);
}

} // namespace dg::arm
