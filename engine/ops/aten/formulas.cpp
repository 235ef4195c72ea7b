// ATen ops that are a short formula of edge ops.

#include "engine/ops/composite.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/elementwise_ops.h"
#include "engine/ops/families.h"
#include "engine/ops/precision.h"
#include "engine/support/error.h"

#include <cfloat>
#include <cmath>

namespace dg::edge {
namespace {

Values maskedFill(Builder& b, const Node& node) {
    const DType dtype = b.type(node.input(0)).dtype;
    return b.addAll(kWhere, {node.input(1), b.add(kCast, {node.input(2)}, {{"dtype", dtype}}), node.input(0)});
}

Value scalarLike(Builder& b, Value x, double value) { return b.scalar(value, b.type(x).dtype); }

/// The node with each operand in the type that all of them promote to.
Node withPromotedOperands(Builder& b, Node node) {
    // Those with axes decide first, and those without only if they are of a higher kind.
    Type withAxes{DType::Bool, {1}}, withoutAxes{DType::Bool, {}};
    bool anyHasAxes = false;
    for (const Value operand : node.inputs) {
        if (!operand) continue;
        const bool hasAxes = b.type(operand).rank() > 0;
        Type& group = hasAxes ? withAxes : withoutAxes;
        group.dtype = promoted(group.dtype, b.type(operand).dtype);
        anyHasAxes |= hasAxes;
    }
    const Type common = anyHasAxes ? promotedType(withAxes, withoutAxes) : withoutAxes;
    for (Value& operand : node.inputs)
        if (operand) operand = castTo(b, operand, common.dtype);
    return node;
}

/// For a formula of several steps, which PyTorch rounds only once.
Decompose inOneType(Decompose parts) {
    return [parts = std::move(parts)](Builder& b, const Node& node) {
        return inFloat32(b, withPromotedOperands(b, node), parts);
    };
}

Value squared(Builder& b, Value x) { return b.add(kMul, {x, x}); }

/// Large operands are scaled down first, or their squares would overflow. An infinite one wins even over NaN.
Values hypotenuse(Builder& b, const Node& node) {
    const Values sides{b.add(kAbs, {node.input(0)}), b.add(kAbs, {node.input(1)})};
    const Value unit = b.add(kClamp, {b.add(kMaximum, sides)}, {{"min", 1.0}, {"max", double{FLT_MAX}}});
    const auto squareOf = [&](Value side) { return squared(b, b.add(kDiv, {side, unit})); };
    Value length = b.add(kMul, {b.add(kSqrt, {b.add(kAdd, {squareOf(sides[0]), squareOf(sides[1])})}), unit});
    for (const Value side : sides)
        length = b.add(kWhere, {b.add(kEqual, {side, scalarLike(b, side, INFINITY)}), side, length});
    return {length};
}

Values clampBetween(Builder& b, const Node& given) {
    const Node node = withPromotedOperands(b, given);
    const Value raised = node.input(1) ? b.add(kMaximum, {node.input(0), node.input(1)}) : node.input(0);
    return {node.input(2) ? b.add(kMinimum, {raised, node.input(2)}) : raised};
}

Values threshold(Builder& b, const Node& node) {
    const Value x = node.input(0);
    return b.addAll(kWhere, {withScalar(b, kLessEqual, x, node.attrs.number("threshold")),
                             scalarLike(b, x, node.attrs.number("value")), x});
}

Values hardShrink(Builder& b, const Node& node) {
    const Value x = node.input(0);
    return b.addAll(kWhere,
                    {withScalar(b, kLessEqual, b.add(kAbs, {x}), node.attrs.number("lambd")), scalarLike(b, x, 0), x});
}

Values softShrink(Builder& b, const Node& node) {
    const double width = node.attrs.number("lambd");
    return b.addAll(kSub, {node.input(0), b.add(kClamp, node.inputs, {{"min", -width}, {"max", width}})});
}

Values logit(Builder& b, const Node& node) {
    Value x = asFloat(b, node.input(0));
    if (node.attrs.has("eps")) {
        const double eps = node.attrs.number("eps");
        // Where the bounds cross, the lower one wins.
        x = eps <= 0.5 ? b.add(kClamp, {x}, {{"min", eps}, {"max", 1 - eps}})
                       : b.add(kWhere, {withScalar(b, kLess, x, eps), scalarLike(b, x, eps),
                                        b.add(kClamp, {x}, {{"max", 1 - eps}})});
    }
    return b.addAll(kLog, {b.add(kDiv, {x, b.add(kSub, {scalarLike(b, x, 1), x})})});
}

Values withoutNan(Builder& b, const Node& node) {
    const Value x = node.input(0);
    const auto instead = [&](const char* name, double usual) {
        return scalarLike(b, x, node.attrs.has(name) ? node.attrs.number(name) : usual);
    };
    if (!isFloat(b.type(x).dtype)) return b.addAll(kClone, {x});
    const double largest = largestFinite(b.type(x).dtype);
    Value result = b.add(kWhere, {b.add(kNotEqual, {x, x}), instead("nan", 0), x});
    result = b.add(kWhere, {withScalar(b, kEqual, x, INFINITY), instead("posinf", largest), result});
    return b.addAll(kWhere, {withScalar(b, kEqual, x, -INFINITY), instead("neginf", -largest), result});
}

Decompose comparedWithInfinity(const OpDef& comparison) {
    return [&comparison](Builder& b, const Node& node) {
        const Value x = asFloat(b, node.input(0));
        return b.addAll(comparison, {b.add(kAbs, {x}), scalarLike(b, x, INFINITY)});
    };
}

Values gatedLinear(Builder& b, const Node& node) {
    const int64_t axis = node.attrs.integer("dim"), half = b.type(node.input(0)).size(axis) / 2;
    return b.addAll(
        kMul, {slice(b, node.input(0), axis, 0, half), b.add(kSigmoid, {slice(b, node.input(0), axis, half, half)})});
}

/// From the nearer end, as PyTorch does, so that a weight of 1 gives that end exactly.
Values interpolate(Builder& b, const Node& node) {
    const Value start = node.input(0), end = node.input(1), weight = node.input(2), step = b.add(kSub, {end, start});
    const Value fromStart = b.add(kAdd, {start, b.add(kMul, {step, weight})}),
                fromEnd = b.add(kAdd, {end, b.add(kMul, {step, withScalar(b, kSub, weight, 1)})});
    return b.addAll(kWhere, {withScalar(b, kLess, b.add(kAbs, {weight}), 0.5), fromStart, fromEnd});
}

/// The first operand, plus a multiple of `op` on the other two.
Decompose plusMultipleOf(const OpDef& op, const char* factor) {
    return [&op, factor](Builder& b, const Node& node) {
        const double beta = node.attrs.has("beta") ? node.attrs.number("beta") : 1;
        const Value term = b.add(op, {node.input(1), node.input(2)});
        if (beta == 0) return Values{withScalar(b, kMul, term, node.attrs.number(factor))};
        const Value base = beta == 1 ? node.input(0) : withScalar(b, kMul, node.input(0), beta);
        return b.addAll(kAdd, {base, term}, {{"alpha", node.attrs.number(factor)}});
    };
}

Decompose triangle(bool upper) {
    return [=](Builder& b, const Node& node) {
        const Value x = node.input(0);
        const int64_t columns = b.type(x).size(-1), edge = node.attrs.integer("diagonal");
        const Value kept = generated(b, {DType::Bool, {b.type(x).size(-2), columns}}, [=](int64_t i) {
            return upper ? i % columns - i / columns >= edge : i % columns - i / columns <= edge;
        });
        return b.addAll(kWhere, {kept, x, scalarLike(b, x, 0)});
    };
}

Values oneHot(Builder& b, const Node& node) {
    Shape shape = b.shape(node.input(0));
    shape.push_back(1);
    const Value classes = generated(b, {DType::I64, {node.attrs.integer("num_classes")}},
                                    [](int64_t i) { return static_cast<double>(i); });
    return b.addAll(kCast, {b.add(kEqual, {view(b, node.input(0), shape), classes})}, {{"dtype", DType::I64}});
}

Values contract(Builder& b, const Node& node) {
    const auto asMatrix = [&](Value x, Ints summed, Shape& kept) {
        Ints order = kernels::identityOrder(b.type(x).rank());
        for (int64_t& axis : summed) std::erase(order, axis = normalAxis(axis, b.type(x).rank()));
        const Shape own = kernels::reordered(b.shape(x), order);
        kept.insert(kept.end(), own.begin(), own.end());
        order.insert(order.end(), summed.begin(), summed.end());
        return view(b, permute(b, x, order), {elementCount(own), elementCount(kernels::reordered(b.shape(x), summed))});
    };
    Shape shape;
    const Value left = asMatrix(node.input(0), node.attrs.ints("dims_self"), shape);
    const Value right = asMatrix(node.input(1), node.attrs.ints("dims_other"), shape);
    return {view(b, b.add(kMm, {left, transpose(b, right, 0, 1)}), shape)};
}

Values bilinearForm(Builder& b, const Node& node) {
    const Type weight = b.type(node.input(2));
    Shape shape = b.shape(node.input(0));
    if (weight.rank() != 3 || shape.empty()) reject("its weights must have 3 axes");
    shape.back() = weight.size(0);
    const Value pairs =
        b.add(kMul, {view(b, node.input(0), {-1, weight.size(1), 1}), view(b, node.input(1), {-1, 1, weight.size(2)})});
    const int64_t width = weight.size(1) * weight.size(2);
    return {view(b, b.add(kLinear, {view(b, pairs, {-1, width}), view(b, node.input(2), {-1, width}), node.input(3)}),
                 shape)};
}

/// How many of the sorted bounds lie below each value, or also at it.
Values bucketize(Builder& b, const Node& node) {
    Shape shape = b.shape(node.input(0));
    shape.push_back(1);
    const Value isBefore =
        b.add(node.attrs.flag("right") ? kLess : kLessEqual, {view(b, node.input(0), shape), node.input(1)});
    const Value count = b.add(kSum, {castTo(b, b.add(kLogicalNot, {isBefore}), DType::I64)}, {{"dim", Ints{-1}}});
    return {castTo(b, count, node.attrs.flag("out_int32") ? DType::I32 : DType::I64)};
}

const OpDef kFormulaRows[] = {
    alias("aten.dot.default", "self tensor",
          [](Builder& b, const Node& node) { return b.addAll(kMatmul, node.inputs); }),
    alias("aten.mv.default", "self vec", [](Builder& b, const Node& node) { return b.addAll(kMatmul, node.inputs); }),
    alias("aten.clamp_min.Tensor", "self min",
          [](Builder& b, const Node& node) { return b.addAll(kMaximum, node.inputs); }),
    alias("aten.clamp_max.Tensor", "self max",
          [](Builder& b, const Node& node) { return b.addAll(kMinimum, node.inputs); }),
    composite("aten.tensordot.default", "self other | dims_self dims_other", contract),
    composite("aten.bilinear.default", "input1 input2 weight bias?", bilinearForm),
    composite("aten.bucketize.Tensor", "self boundaries | out_int32=false right=false", bucketize),
    composite("aten.frac.default", "self",
              [](Builder& b, const Node& node) { return b.addAll(kSub, {node.input(0), b.add(kTrunc, node.inputs)}); }),
    composite("aten.hypot.default", "self other", inOneType(hypotenuse)),
    alias("aten.masked_fill.Scalar", "self mask value", maskedFill),
    alias("aten.masked_fill.Tensor", "self mask value", maskedFill),
    composite("aten.clamp.Tensor", "self min? max?", clampBetween),
    composite("aten.threshold.default", "self | threshold value", threshold),
    composite("aten.hardshrink.default", "self | lambd=0.5", hardShrink),
    composite("aten.softshrink.default", "self | lambd=0.5", softShrink),
    composite("aten.logit.default", "self | eps=none", inFloat32(logit)),
    composite("aten.nan_to_num.default", "self | nan=none posinf=none neginf=none", withoutNan),
    composite("aten.isnan.default", "self",
              [](Builder& b, const Node& node) { return b.addAll(kNotEqual, {node.input(0), node.input(0)}); }),
    composite("aten.isinf.default", "self", comparedWithInfinity(kEqual)),
    composite("aten.isfinite.default", "self", comparedWithInfinity(kLess)),
    composite("aten.glu.default", "self | dim=-1", gatedLinear),
    composite("aten.lerp.Scalar", "self end weight", inOneType(interpolate)),
    composite("aten.lerp.Tensor", "self end weight", inOneType(interpolate)),
    composite("aten.addcmul.default", "self tensor1 tensor2 | value=1", inOneType(plusMultipleOf(kMul, "value"))),
    composite("aten.addcdiv.default", "self tensor1 tensor2 | value=1", inOneType(plusMultipleOf(kDiv, "value"))),
    composite("aten.baddbmm.default", "self batch1 batch2 | beta=1 alpha=1", plusMultipleOf(kBmm, "alpha")),
    composite(
        "aten.outer.default", "self vec2",
        [](Builder& b, const Node& node) { return b.addAll(kMul, {view(b, node.input(0), {-1, 1}), node.input(1)}); }),
    composite("aten.triu.default", "self | diagonal=0", triangle(/*upper=*/true)),
    composite("aten.tril.default", "self | diagonal=0", triangle(/*upper=*/false)),
    composite("aten.one_hot.default", "self | num_classes", oneHot),
};

} // namespace
} // namespace dg::edge

dg::ops::OpList dg::ops::formulaOps() { return listOf(edge::kFormulaRows); }
