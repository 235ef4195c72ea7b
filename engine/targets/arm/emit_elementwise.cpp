#include "engine/kernels/quantize.h"
#include "engine/ops/elementwise_ops.h"
#include "engine/ops/tosa/tosa.h"
#include "engine/simulate/interpreter.h"
#include "engine/targets/arm/building_blocks.h"
#include "engine/targets/arm/emitters.h"

#include <cmath>

namespace dg::arm {
namespace {

Value againstConstant(Builder& out, const OpDef& op, Value value, double scalar) {
    return out.add(
        op, {value, out.constant(Tensor::of({out.type(value).dtype, Shape(out.shape(value).size(), 1)}, {scalar}))});
}

/// Both operands of a binary op. The U55 can broadcast only one of them.
Values pairOf(Lowering& out, const Site& site) {
    Values pair{out.operand(site, 0), out.operand(site, 1)};
    const Shape shape = inLayout(site, site.node.type().shape);
    if (out.shape(pair[0]) != shape && out.shape(pair[1]) != shape) pair[0] = tiledTo(out, pair[0], shape);
    for (Value& value : pair)
        if (const Tensor* scalar = out.constantOf(value); scalar && !site.cluster())
            value = out.constant(scalar->to(operandType(site)));
    return pair;
}

/// The function's result for each of `count` codes, `step` apart.
Ints tabulate(const Site& site, int64_t first, int64_t step, int64_t count) {
    Ints codes(count);
    for (int64_t i = 0; i < count; ++i) codes[i] = first + i * step;
    Node function = site.node;
    function.outputs = {{DType::F32, {count}}};
    const Tensor real = kernels::dequantize(Tensor::ofInts(DType::I32, codes), *site.quant(0));
    return kernels::quantize(evaluate(function, {real}).front(), *site.resultQuant()).ints();
}

Value lookUpWide(Lowering& out, const Site& site) {
    Ints table = tabulate(site, INT16_MIN, 128, 513);
    // The slope between two entries must fit 16 bits too, which a pole breaks.
    const bool steep = std::ranges::adjacent_find(
                           table, [](int64_t a, int64_t b) { return std::abs(b - a) > INT16_MAX; }) != table.end();
    for (int64_t& entry : table) entry /= steep ? 2 : 1;
    const Value wide = out.add(tosa::kTable, {out.operand(site, 0), out.constant(Tensor::ofInts(DType::I16, table))});
    return rescale(out, wide, {steep ? 0x1p-6 : 0x1p-7}, 0, DType::I16, 0);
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

} // namespace

DType operandType(const Site& site) {
    return site.node.op->has(Compares) ? edge::promotedType(site.type(0), site.type(1)).dtype : site.node.type().dtype;
}

const OpDef* floatFunctionFor(const OpDef& op) {
    static const std::map<const OpDef*, const OpDef*> functions = {
        {&edge::kSigmoid, &tosa::kSigmoid}, {&edge::kTanh, &tosa::kTanh},   {&edge::kErf, &tosa::kErf},
        {&edge::kExp, &tosa::kExp},         {&edge::kLog, &tosa::kLog},     {&edge::kAbs, &tosa::kAbs},
        {&edge::kNeg, &tosa::kNegate},      {&edge::kRsqrt, &tosa::kRsqrt}, {&edge::kReciprocal, &tosa::kReciprocal},
        {&edge::kSin, &tosa::kSin},         {&edge::kCos, &tosa::kCos},     {&edge::kFloor, &tosa::kFloor},
        {&edge::kCeil, &tosa::kCeil}};
    return functions.contains(&op) ? functions.at(&op) : nullptr;
}

Commensurable commensurable(Lowering& out, const Site& site) {
    const Values pair = pairOf(out, site);
    if (!site.cluster()) return {pair};
    // A common step fine enough to lose nothing, with one bit left for the carry.
    const Quant &a = *site.quant(0), &b = *site.quant(1);
    const double step =
        2 * double{std::max(a.scale(), b.scale())} / (a.dtype == DType::I16 || b.dtype == DType::I16 ? 0x1p12 : 0x1p20);
    return {{widened(out, pair[0], a, step), widened(out, pair[1], b, step)}, step};
}

Value emitAtCommonScale(Lowering& out, const Site& site) {
    static const std::map<const OpDef*, const OpDef*> counterparts = {{&edge::kAdd, &tosa::kAdd},
                                                                      {&edge::kSub, &tosa::kSub},
                                                                      {&edge::kMaximum, &tosa::kMaximum},
                                                                      {&edge::kMinimum, &tosa::kMinimum}};
    const auto [operands, step] = commensurable(out, site);
    const Value result = out.add(*counterparts.at(site.node.op), operands);
    return site.cluster() ? narrowed(out, site, result, {step}) : result;
}

Value emitMul(Lowering& out, const Site& site) {
    const Values pair = pairOf(out, site);
    if (!site.cluster()) return out.add(tosa::kMul, pair);
    const Quant &a = *site.quant(0), &b = *site.quant(1);
    const Value product =
        out.add(tosa::kMul, {widened(out, pair[0], a, a.scale()), widened(out, pair[1], b, b.scale())});
    return narrowed(out, site, product, {double{a.scale()} * b.scale()});
}

Value emitClamp(Lowering& out, const Site& site) {
    return clamped(out, atResultScale(out, site, out.operand(site, 0), site.quant(0)), edge::clampBounds(site.node),
                   site.resultQuant());
}

Value emitFunction(Lowering& out, const Site& site) {
    if (!site.cluster()) return out.add(*floatFunctionFor(*site.node.op), {out.operand(site, 0)});
    if (site.quant(0)->dtype == DType::I16) return lookUpWide(out, site);
    return out.add(tosa::kTable,
                   {out.operand(site, 0), out.constant(Tensor::ofInts(DType::I8, tabulate(site, INT8_MIN, 1, 256)))});
}

Value emitCast(Lowering& out, const Site& site) {
    Value value = out.operand(site, 0);
    const QuantPtr from = site.quant(0), to = site.resultQuant();
    if (from && to) return atResultScale(out, site, value, from);
    if (to && !from && site.node.type().dtype == DType::F32 && !isFloat(site.type(0).dtype)) {
        // Integers are codes already, at scale 1.
        if (site.type(0).dtype == DType::Bool) value = castTo(out, value, DType::I8);
        return atResultScale(out, site, value, share(Quant::perTensor(1, 0, out.type(value).dtype)));
    }
    if (from) value = dequantized(out, value, *from, site.graph().type(site.node.input(0)).dtype);
    value = castLikePyTorch(out, value, site.node.type().dtype);
    return to ? quantized(out, value, *to) : value;
}

Value emitQuantize(Lowering& out, const Site& site) {
    if (site.cluster()) return atResultScale(out, site, out.operand(site, 0), site.quant(0));
    return quantized(out, out.operand(site, 0), *site.attrs().quant());
}

Value emitDequantize(Lowering& out, const Site& site) {
    return dequantized(out, out.operand(site, 0), *site.attrs().quant(), site.node.type().dtype);
}

} // namespace dg::arm
