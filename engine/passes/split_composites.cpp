#include "engine/passes/split_composites.h"
#include "engine/kernels/movement.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/precision.h"
#include "engine/passes/integer_norms.h"

#include <cmath>
#include <numbers>

namespace dg::passes {
namespace {

using namespace edge;

Values splitSoftmax(Builder& b, const Node& node) {
    const Ints axis = node.attrs.ints("dim");
    const Value x =
        node.attrs.flag("half_to_float") ? b.add(kCast, node.inputs, {{"dtype", DType::F32}}) : node.input(0);
    const Value weights = b.add(kExp, {b.add(kSub, {x, keepingAxes(b, kAmax, x, axis)})});
    return {b.add(kMul, {weights, b.add(kReciprocal, {keepingAxes(b, kSum, weights, axis)})})};
}

Values splitLayerNorm(Builder& b, const Node& node) {
    const Ints all = kernels::identityOrder(node.type().rank()),
               axes(all.end() - std::ssize(node.attrs.ints("normalized_shape")), all.end());
    const Value mean = keepingAxes(b, kMean, node.input(0), axes), centred = b.add(kSub, {node.input(0), mean});
    const Value variance = keepingAxes(b, kMean, b.add(kMul, {centred, centred}), axes);
    const Value factor = b.add(kRsqrt, {withScalar(b, kAdd, variance, node.attrs.number("eps"))});
    Value result = b.add(kMul, {centred, factor});
    if (node.input(1)) result = b.add(kMul, {result, node.input(1)});
    if (node.input(2)) result = b.add(kAdd, {result, node.input(2)});
    return {result, mean, factor};
}

Values splitDiv(Builder& b, const Node& node) {
    return {b.add(kMul, {node.input(0), b.add(kReciprocal, {node.input(1)})})};
}

Values splitAlpha(Builder& b, const Node& node) {
    const double alpha = node.attrs.number("alpha");
    return {b.add(*node.op, {node.input(0), withScalar(b, kMul, node.input(1), alpha)})};
}

/// Codes hold no infinity, which is all that its longer formula is for.
Values splitLerp(Builder& b, const Node& node) {
    return b.addAll(kAdd, {node.input(0), b.add(kMul, {b.add(kSub, {node.input(1), node.input(0)}), node.input(2)})});
}

bool hasConstantWeights(const Builder& b, const Node& node) {
    const auto isConstant = [&](Value value) {
        if (value && b.producer(value).op->has(Dequantizes)) value = b.producer(value).input(0);
        return !value || b.constantOf(value);
    };
    const auto at = weightedOperands(node);
    return isConstant(node.input(at.weight)) && isConstant(node.input(at.bias));
}

Values splitAddmm(Builder& b, const Node& node) {
    const double alpha = node.attrs.number("alpha"), beta = node.attrs.number("beta");
    if (hasConstantWeights(b, node) && alpha == 1 && beta == 1 && b.shape(node.input(0)) == Shape{node.type().size(1)})
        return {};
    const Value product = b.add(kMm, {node.input(1), node.input(2)});
    const Value scaled = alpha == 1 ? product : withScalar(b, kMul, product, alpha);
    return {beta == 0 ? scaled : b.add(kAdd, {scaled, node.input(0)}, {{"alpha", beta}})};
}

Values splitGelu(Builder& b, const Node& node) {
    const Value x = node.input(0);
    Value step;
    if (node.attrs.text("approximate") == "tanh") {
        const Value cubic = withScalar(b, kMul, b.add(kMul, {b.add(kMul, {x, x}), x}), 0.044715);
        step = b.add(kTanh, {withScalar(b, kMul, b.add(kAdd, {x, cubic}), std::sqrt(2 / std::numbers::pi))});
    } else {
        step = b.add(kErf, {withScalar(b, kMul, x, std::sqrt(0.5))});
    }
    return {b.add(kMul, {withScalar(b, kMul, x, 0.5), withScalar(b, kAdd, step, 1)})};
}

Values splitLeakyRelu(Builder& b, const Node& node) {
    const Value below = b.add(kClamp, node.inputs, {{"max", 0.0}});
    return {b.add(kAdd, {b.add(kRelu, node.inputs), withScalar(b, kMul, below, node.attrs.number("negative_slope"))})};
}

/// Whether it is a product with a number that its 16-bit operand's type cannot hold.
bool scalesBeyondItsType(const Builder& b, const Node& node) {
    const Tensor* factor = node.is(kMul) && isShortFloat(node.type().dtype) ? b.constantOf(node.input(1)) : nullptr;
    if (!factor || factor->count() != 1 || factor->dtype() == node.type().dtype) return false;
    const double exact = factor->doubles().front(), rounded = factor->to(node.type().dtype).doubles().front();
    return std::fabs(rounded - exact) > 0x1p-8 * std::fabs(exact);
}

/// With both operands in the result's type, but for a number that the op takes exactly.
Values splitInOneType(Builder& b, Node node, const OpDef::Decompose& parts) {
    const DType dtype = node.type().dtype;
    const bool isExact = takesExactNumber(node.opName()) && isShortFloat(dtype) && b.shape(node.input(1)).empty();
    node.inputs = {castTo(b, node.input(0), dtype), castTo(b, node.input(1), isExact ? DType::F32 : dtype)};
    return inFloat32(b, node, parts);
}

/// Empty if the op stays as it is.
Values partsOf(Builder& b, const Node& node, bool keepFunctions) {
    const auto takesFloat = [&](Value operand) { return isFloat(b.type(operand).dtype); };
    const bool isScaledSum = (node.is(kAdd) || node.is(kSub)) && node.attrs.number("alpha") != 1;
    if (node.is(kSoftmax)) return splitSoftmax(b, node);
    if (node.is(kLayerNorm)) return inFloat32(b, node, splitLayerNorm);
    if (node.is(kDiv) && std::ranges::all_of(node.inputs, takesFloat)) return splitInOneType(b, node, splitDiv);
    if (isScaledSum) return splitInOneType(b, node, splitAlpha);
    if (scalesBeyondItsType(b, node) && b.type(node.input(0)).dtype == node.type().dtype) return inFloat32(b, node);
    if (node.is(kMean) && isShortFloat(node.type().dtype) && !node.attrs.has("dtype")) return inFloat32(b, node);
    if (keepFunctions && node.op->splits() && node.shortOpName() == "lerp") return splitLerp(b, node);
    if (node.is(kAddmm)) return splitAddmm(b, node);
    if (node.is(kLinear) && hasConstantWeights(b, node)) return {};
    if (keepFunctions && node.op->has(Elementwise) && node.inputs.size() == 1) return {};
    if (node.is(kPow) && node.attrs.number("exponent") == 2 && node.type() == b.type(node.input(0)))
        return {b.add(kMul, {node.input(0), node.input(0)})};
    if (node.is(kGelu)) return inFloat32(b, node, splitGelu);
    if (node.is(kLeakyRelu)) return splitLeakyRelu(b, node);
    if (node.is(kSqrt)) return {b.add(kReciprocal, {b.add(kRsqrt, node.inputs)})};
    return node.op->splits() ? node.op->decompose(b, node) : Values{};
}

void splitComposite(const SplitSettings& settings, Rewriter& rw, const Node& node) {
    if (settings.keepsNorms && hasIntegerForm(rw, node)) return;
    if (const Values parts = partsOf(rw, node, settings.keepsFunctions); !parts.empty()) rw.replace(parts);
}

} // namespace

Pass splitComposites(SplitSettings settings) {
    return required(repeatedPatternPass(
        "split-composites",
        "Splits attention, softmax, layer norm, division and other composites into the simple ops that the target "
        "has. This comes before calibration, so that each new tensor gets a measured range.",
        {splitComposite, settings}, {&kSoftmax, &kLayerNorm, &kDiv}));
}

} // namespace dg::passes
