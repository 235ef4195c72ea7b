#include "engine/passes/portable_forms.h"
#include "engine/kernels/movement.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/elementwise_ops.h"
#include "engine/ops/precision.h"
#include "engine/ops/registry.h"
#include "engine/passes/passes.h"
#include "engine/program/plan.h"

#include <numbers>

namespace dg::passes {
namespace {

using namespace edge;

Value apply(Builder& b, const char* op, Value operand) { return b.add(*findOp(op), {operand}); }

Value softplus(Builder& b, Value x, double beta, double threshold) {
    const Value steep = withScalar(b, kMul, x, beta);
    const Value curve = withScalar(b, kDiv, apply(b, "aten.log1p.default", b.add(kExp, {steep})), beta);
    return b.add(kWhere, {withScalar(b, kGreater, steep, threshold), x, curve});
}

/// The kernel takes no negative amounts.
void cropAfterPadding(Rewriter& rw, const Node& node) {
    Ints amounts = node.attrs.ints("pad");
    if (std::ranges::none_of(amounts, [](int64_t amount) { return amount < 0; })) return;
    for (int64_t& amount : amounts) amount = std::max<int64_t>(amount, 0);
    Value result = rw.add(kPad, node.inputs, node.attrs.with("pad", amounts));
    const Ints before = padAmounts(node.attrs, node.type().rank()).before;
    for (int64_t axis = 0; axis < node.type().rank(); ++axis)
        result = slice(rw, result, axis, std::max<int64_t>(-before[axis], 0), node.type().size(axis));
    rw.replace(result);
}

/// The type that an op converts its operands to. Nothing if it takes them as they are.
std::optional<DType> computeType(const Builder& b, const Node& node) {
    const std::string_view op = node.shortOpName();
    if (node.op->has(Compares)) return promotedType(b.type(node.input(0)), b.type(node.input(1))).dtype;
    if (op.starts_with("logical_") || op == "any") return DType::Bool;
    const bool accumulates = node.is(kSum) || node.is(kMean) || op == "prod" || op == "cumsum";
    const bool isElementwise = node.op->has(Elementwise) && !node.is(kCast) && !isQdq(node);
    return accumulates || isElementwise || node.is(kCat) ? std::optional(node.type().dtype) : std::nullopt;
}

/// The kernels promote types by other rules than PyTorch, so each is given operands of one type.
Values operandsInOneType(Builder& b, const Node& node) {
    const std::optional<DType> dtype = computeType(b, node);
    Values operands = node.inputs;
    for (size_t i = node.is(kWhere) ? 1 : 0; dtype && i < operands.size(); ++i) {
        const bool isExact =
            i == 1 && takesExactNumber(node.opName()) && isShortFloat(*dtype) && b.shape(operands[i]).empty();
        const DType wanted = isExact && b.type(operands[i]).dtype != *dtype ? DType::F32 : *dtype;
        const Tensor* constant = b.constantOf(operands[i]);
        operands[i] =
            constant && constant->dtype() != wanted ? b.constant(constant->to(wanted)) : castTo(b, operands[i], wanted);
    }
    return operands;
}

/// Whether its kernel would round to 16 bits on the way, where PyTorch's does not.
bool needsFloat32(const Builder& b, const Node& node) {
    if (!isCompute(node) || node.inputs.empty() || !isShortFloat(b.type(node.input(0)).dtype)) return false;
    const std::string_view op = node.shortOpName();
    const bool takesWiderNumber =
        node.input(1) && takesExactNumber(node.opName()) && b.type(node.input(1)).dtype == DType::F32;
    return takesWiderNumber || node.is(kSum) || node.is(kMean) || node.is(kSoftmax) || node.is(kAvgPool) ||
           node.is(kAdaptiveAvgPool) || node.op->has(Weighted) || node.is(kBmm) || op == "prod" || op == "cumsum" ||
           op == "softplus" || op == "log_sigmoid" || op == "mish" || op == "erfc" || op == "exp2" ||
           op.starts_with("grid_sampler");
}

/// The kernel gives an integer remainder the sign of the dividend.
Value integerRemainder(Builder& b, const Node& node) {
    return b.add(kSub, {node.input(0), b.add(kMul, {b.add(kFloorDivide, node.inputs), node.input(1)})});
}

/// The kernel computes an integer power in double, which rounds large ones. This squares and multiplies, bit by bit.
Value integerPower(Builder& b, const Node& node) {
    const DType dtype = node.type().dtype;
    const Value one = b.scalar(1, dtype);
    Value base = node.input(0), result = b.add(kExpand, {one}, {{"size", node.type().shape}});
    if (node.is(kPow)) {
        for (auto exponent = kernels::saturatedTo<int64_t>(node.attrs.number("exponent")); exponent > 0;
             exponent /= 2, base = b.add(kMul, {base, base}))
            if (exponent % 2 == 1) result = b.add(kMul, {result, base});
        return result;
    }
    Value exponent = node.input(1);
    for (int64_t bit = 0; bit < 8 * sizeOf(dtype); ++bit) {
        const Value isOdd = castTo(b, b.add(kBitwiseAnd, {exponent, one}), DType::Bool);
        result = b.add(kMul, {result, b.add(kWhere, {isOdd, base, one})});
        base = b.add(kMul, {base, base});
        exponent = withScalar(b, kFloorDivide, exponent, 2);
    }
    const Value isFraction = b.add(
        kLogicalAnd, {withScalar(b, kLess, node.input(1), 0), b.add(kNotEqual, {b.add(kAbs, {node.input(0)}), one})});
    return b.add(kWhere, {isFraction, b.scalar(0, dtype), result});
}

/// For integers, the kernel refuses an `alpha` that is real, or that their type cannot hold.
bool scalesIntegers(const Node& node) {
    const DType dtype = node.type().dtype;
    if ((!node.is(kAdd) && !node.is(kSub)) || isFloat(dtype) || dtype == DType::Bool) return false;
    return node.attrs.number("alpha") != 1 || std::holds_alternative<double>(*node.attrs.find("alpha"));
}

void restateForKernels(Rewriter& rw, const Node& node) {
    if (node.is(kOpaque)) return;
    if (node.op->splits()) return rw.replace(node.op->decompose(rw, node));
    if (const Values operands = operandsInOneType(rw, node); operands != node.inputs)
        return rw.replace(castTo(rw, rw.repeat(node, operands).front(), node.type().dtype));
    if (needsFloat32(rw, node)) {
        Node widened = node;
        if (node.attrs.has("dtype")) widened.attrs.set("dtype", AttrValue());
        return rw.replace(inFloat32(rw, widened));
    }
    const std::string_view op = node.shortOpName();
    const Value x = node.input(0);
    const bool isInteger = !isFloat(node.type().dtype) && node.type().dtype != DType::Bool;
    if ((op == "gather" || op == "scatter" || op == "scatter_add") && rw.type(node.input(1)).dtype != DType::I64) {
        Values operands = node.inputs;
        operands[1] = castTo(rw, operands[1], DType::I64);
        return rw.replace(rw.repeat(node, operands));
    }
    if ((op == "min" || op == "max") && node.outputs.size() == 2 && node.type().dtype == DType::Bool) {
        const Values results = rw.addAll(*node.op, {castTo(rw, x, DType::U8)}, node.attrs);
        return rw.replace({castTo(rw, results[0], DType::Bool), results[1]});
    }
    if (node.is(kPad)) cropAfterPadding(rw, node);
    else if (op == "pow" && isInteger) rw.replace(integerPower(rw, node));
    else if (scalesIntegers(node))
        rw.replace(rw.add(*node.op, {x, withScalar(rw, kMul, node.input(1), node.attrs.number("alpha"))}));
    else if (op == "remainder" && isInteger) rw.replace(integerRemainder(rw, node));
    else if (node.is(kAddmm) && node.attrs.number("beta") == 0)
        rw.replace(withScalar(rw, kMul, rw.add(kMm, {node.input(1), node.input(2)}), node.attrs.number("alpha")));
    else if (op == "softplus") rw.replace(softplus(rw, x, node.attrs.number("beta"), node.attrs.number("threshold")));
    else if (op == "mish") rw.replace(rw.add(kMul, {x, rw.add(kTanh, {softplus(rw, x, 1, 20)})}));
    else if (op == "log_sigmoid") rw.replace(softplus(rw, x, -1, 20));
    else if (op == "exp2") rw.replace(rw.add(kExp, {withScalar(rw, kMul, x, std::numbers::ln2)}));
    else if (op == "erfc") rw.replace(withScalar(rw, kAdd, rw.add(kNeg, {rw.add(kErf, {x})}), 1));
    else if (op == "all")
        rw.replace(
            castTo(rw, rw.add(kLogicalNot, {rw.add(*findOp("aten.any.dim"), {rw.add(kLogicalNot, {x})}, node.attrs)}),
                   node.type().dtype));
}

bool mayHoldZero(const Builder& b, Value value) {
    const Tensor* constant = b.constantOf(value);
    return !constant || std::ranges::count(constant->doubles(), 0) > 0;
}

/// Each of these keeps its kernel, and steers it clear of values that it gets wrong.
void guardKernel(Rewriter& rw, const Node& node) {
    if (!isCompute(node) || node.is(kOpaque) || node.outputs.empty() || !isFloat(node.type().dtype)) return;
    const Value x = node.input(0);
    const bool floors =
        node.is(kFloorDivide) || (node.attrs.has("rounding_mode") && node.attrs.text("rounding_mode") == "floor");
    if (floors && mayHoldZero(rw, node.input(1))) {
        // It gives an infinity with the dividend's sign, even for 0 / 0.
        const Value byZero = withScalar(rw, kEqual, node.input(1), 0);
        rw.replace(rw.add(kWhere, {byZero, rw.add(kDiv, node.inputs), rw.repeat(node, node.inputs).front()}));
    } else if (node.shortOpName() == "sign") {
        rw.replace(rw.add(
            kWhere, {rw.add(kEqual, {x, x}), rw.repeat(node, node.inputs).front(), rw.scalar(0, node.type().dtype)}));
    }
}

} // namespace

GraphPtr inPortableForms(const GraphPtr& program) {
    PassContext context;
    const GraphPtr restated = Rewriter::applyRepeatedly(program, context.log, restateForKernels);
    return splitToSlices().run(Rewriter::apply(restated, context.log, guardKernel), context);
}

GraphPtr clampedForCortexM(const GraphPtr& program, bool inputsMayBeMasks) {
    PassLog log;
    return Rewriter::apply(program, log, [&](Rewriter& rw, const Node& node) {
        if (!node.is(kQuantize) || !pte::hasCortexMKernel(node, rw.type(node.input(0)))) return;
        const Node* source = &rw.producer(node.input(0));
        while (source->op->has(MovesData) && source->inputs.size() == 1) source = &rw.producer(source->input(0));
        if (source->is(kInput) && !inputsMayBeMasks) return;
        const Quant& quant = *node.attrs.quant();
        const auto valueOf = [&](int64_t code) {
            return static_cast<double>(code - quant.zeroPoint()) * quant.scale();
        };
        rw.replace(
            rw.repeat(node, {rw.add(kClamp, node.inputs, {{"min", valueOf(quant.min)}, {"max", valueOf(quant.max)}})}));
    });
}

} // namespace dg::passes
