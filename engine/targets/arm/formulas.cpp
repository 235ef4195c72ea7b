// The functions that TOSA has no operator for, in terms of those that it has. On codes, each is a table instead.
#include "engine/ops/precision.h"
#include "engine/passes/passes.h"
#include "engine/passes/split_composites.h"
#include "engine/targets/arm/arm.h"
#include "engine/targets/arm/emitters.h"
#include "engine/targets/arm/terms.h"

#include <cmath>
#include <numbers>

namespace dg::arm {
namespace {

using namespace edge;
using std::numbers::pi;

Term signOf(const Term& x) { return x.above(0).picks(x.number(1), x.below(0).picks(x.number(-1), x.number(0))); }
Term signedLike(const Term& x, const Term& size) { return x.below(0).picks(-size, size); }
Term rootOf(const Term& x) { return x.apply(kRsqrt).apply(kReciprocal); }
/// 1 for an odd whole number, and 0 for an even one.
Term parityOf(const Term& whole) { return whole - (whole * 0.5).apply(kFloor) * 2; }

/// These two keep their precision near zero.
Term expLessOne(const Term& x) { return (x * 0.5).apply(kTanh) * (x.apply(kExp) + 1); }
Term logOfOneMore(const Term& x) {
    const Term sum = x + 1, plain = sum.apply(kLog);
    return sum.equals(1).picks(x, x.apply(kAbs).below(0.5).picks(plain * x / (sum - 1), plain));
}

/// The series is 4.4.49 of Abramowitz and Stegun, good to 2e-8 up to 1.
Term arcTangent(const Term& x) {
    const Term size = x.apply(kAbs), folded = size.apply(kMinimum, size.apply(kReciprocal)), square = folded * folded;
    Term series = square * 0.0028662257;
    for (const double factor :
         {-0.0161657367, 0.0429096138, -0.0752896400, 0.1065626393, -0.1420889944, 0.1999355085, -0.3333314528})
        series = (series + factor) * square;
    const Term angle = (series + 1) * folded;
    return signedLike(x, size.above(1).picks(-angle + pi / 2, angle));
}

Term areaSine(const Term& x) {
    const Term size = x.apply(kAbs), square = x * x;
    const Term near = logOfOneMore(size + square / (rootOf(square + 1) + 1));
    return signedLike(x, size.above(1e4).picks(size.apply(kLog) + std::numbers::ln2, near));
}

/// Winitzki's estimate, and two of Newton's steps.
Term inverseErf(const Term& x) {
    constexpr double kFit = 0.147;
    const Term log = logOfOneMore(-(x * x)), middle = log * 0.5 + 2 / (pi * kFit);
    const Term scaled = log * (-1 / kFit);
    const Term estimate = signedLike(x, rootOf(scaled / (rootOf(middle * middle + scaled) + middle)));
    Term root = estimate;
    for (int step = 0; step < 2; ++step)
        root = root - (root.apply(kErf) - x) * (root * root).apply(kExp) * (std::sqrt(pi) / 2);
    return x.apply(kAbs).equals(1).picks(x * INFINITY, root);
}

Term roundedToEven(const Term& x) {
    const Term whole = x.apply(kFloor), rest = x - whole;
    return rest.above(0.5).picks(whole + 1, rest.equals(0.5).picks(whole + parityOf(whole), whole));
}

/// As C's pow, also at zeros and infinities. TOSA's own POW is undefined for a negative base.
Term raisedTo(const Term& base, const Term& exponent) {
    const Term one = base.number(1), length = base.apply(kAbs);
    const Term size = length.equals(1).picks(one, (exponent * length.apply(kLog)).apply(kExp));
    const Term hasMinus = (base + base.apply(kReciprocal)).below(0);
    const Term ofWhole = parityOf(exponent).equals(1).picks(hasMinus.picks(-size, size), size);
    const Term ofFraction = base.equals(-INFINITY).picks(size, base.below(0).picks(base.number(NAN), size));
    const Term isWhole = exponent.apply(kFloor).apply(kEqual, exponent);
    return exponent.equals(0).picks(one, isWhole.picks(ofWhole, ofFraction));
}

Term raisedToNumber(const Term& base, double exponent) {
    // The rounding error of a product of floats grows with the number of its factors.
    constexpr double kMostFactors = 64;
    if (exponent == 0) return base.above(0).picks(base.number(1), base.number(1));
    if (exponent == 1) return base;
    if (exponent == 0.5) return rootOf(base);
    if (exponent == -0.5) return base.apply(kRsqrt);
    if ((std::isnan(exponent) || std::abs(exponent) > kMostFactors) && isFloat(base.builder->type(base.value).dtype))
        return raisedTo(base, base.number(exponent));
    if (exponent != std::floor(exponent))
        return (base.equals(-INFINITY).picks(-base, base).apply(kLog) * exponent).apply(kExp);
    if (exponent < 0) return raisedToNumber(base.apply(kReciprocal), -exponent);
    const Term half = raisedToNumber(base, std::floor(exponent / 2)), square = half * half;
    return std::fmod(exponent, 2) == 0 ? square : square * base;
}

Term softplusOf(const Term& x, double beta, double threshold) {
    return (x * beta).above(threshold).picks(x, logOfOneMore((x * beta).apply(kExp)) * (1 / beta));
}

Term eluOf(const Term& x, const Attrs& attrs) {
    const Term below = expLessOne(x * attrs.number("input_scale")) * attrs.number("alpha");
    return x.above(0).picks(x, below) * attrs.number("scale");
}

using Formula = std::function<Term(const Term& x, const Node&)>;

const std::map<std::string_view, Formula>& formulas() {
    const auto of = [](Term (*function)(const Term&)) -> Formula {
        return [=](const Term& x, const Node&) { return function(x); };
    };
    static const std::map<std::string_view, Formula> all = {
        {"sign", of(signOf)},
        {"round", of(roundedToEven)},
        {"trunc", of([](const Term& x) { return x.below(0).picks(x.apply(kCeil), x.apply(kFloor)); })},
        {"expm1", of(expLessOne)},
        {"log1p", of(logOfOneMore)},
        {"exp2", of([](const Term& x) { return (x * std::numbers::ln2).apply(kExp); })},
        {"log2", of([](const Term& x) { return x.apply(kLog) * std::numbers::log2e; })},
        {"log10", of([](const Term& x) { return x.apply(kLog) * std::numbers::log10e; })},
        {"tan", of([](const Term& x) { return x.apply(kSin) / x.apply(kCos); })},
        {"atan", of(arcTangent)},
        {"asin", of([](const Term& x) { return arcTangent(x * ((-x + 1) * (x + 1)).apply(kRsqrt)); })},
        {"acos", of([](const Term& x) { return arcTangent(rootOf((-x + 1) / (x + 1))) * 2; })},
        {"sinh", of([](const Term& x) { return (expLessOne(x) - expLessOne(-x)) * 0.5; })},
        {"cosh", of([](const Term& x) { return (x.apply(kExp) + (-x).apply(kExp)) * 0.5; })},
        {"asinh", of(areaSine)},
        {"acosh", of([](const Term& x) { return logOfOneMore(x - 1 + rootOf(x - 1) * rootOf(x + 1)); })},
        {"atanh", of([](const Term& x) { return (logOfOneMore(x) - logOfOneMore(-x)) * 0.5; })},
        {"erfc", of([](const Term& x) { return -x.apply(kErf) + 1; })},
        {"erfinv", of(inverseErf)},
        {"log_sigmoid", of([](const Term& x) { return softplusOf(x, -1, 20); })},
        {"mish", of([](const Term& x) { return x * softplusOf(x, 1, 20).apply(kTanh); })},
        {"elu", [](const Term& x, const Node& node) { return eluOf(x, node.attrs); }},
        {"softplus",
         [](const Term& x, const Node& node) {
             return softplusOf(x, node.attrs.number("beta"), node.attrs.number("threshold"));
         }},
        {"pow", [](const Term& x, const Node& node) {
             return node.is(kPow) ? raisedToNumber(x, node.attrs.number("exponent"))
                                  : raisedTo(x, {x.builder, node.input(1)});
         }}};
    return all;
}

bool roundsToWhole(const Node& node) { return node.is(kFloor) || node.is(kCeil) || node.is(kRound) || node.is(kTrunc); }

void applyFormula(Rewriter& rw, const Node& node) {
    if (!isCompute(node)) return;
    if (roundsToWhole(node) && !isFloat(node.type().dtype)) return rw.replace(node.input(0));
    if (!formulas().contains(node.shortOpName())) return;
    rw.replace(inFloat32(rw, node, [](Builder& b, const Node& wide) {
        return Values{formulas().at(wide.shortOpName())({&b, wide.input(0)}, wide).value};
    }));
}

GraphPtr inOperatorsOfTosa(GraphPtr graph) {
    PassContext context;
    graph = passes::splitComposites({}).run(graph, context);
    return passes::foldConstants().run(Rewriter::apply(graph, context.log, applyFormula), context);
}

} // namespace

bool hasIntegerFormula(const Node& node) {
    return node.is(kSign) || roundsToWhole(node) || (node.is(kPow) && node.attrs.number("exponent") >= 0);
}

Value emitInParts(Lowering& out, const OpView& op) {
    const bool keepsLayout = op.node.op->has(Elementwise);
    Builder alone;
    Values operands, standIns;
    for (size_t i = 0; i < op.node.inputs.size(); ++i) {
        const Value operand =
            !op.has(i) ? Value{} : (keepsLayout ? out.operand(op, i) : out.operand(op, i, /*channelsLast=*/false));
        if (!operand) standIns.emplace_back();
        else if (const Tensor* constant = out.constantOf(operand))
            standIns.push_back(alone.constant(constant->to(op.node.type().dtype)));
        else standIns.push_back(alone.input("", out.type(operands.emplace_back(operand))));
    }
    const GraphPtr whole = share(alone.finish({alone.add(*op.node.op, standIns, op.attrs())}));
    const Graph parts = Lowering::lower(inOperatorsOfTosa(whole), supportTable(), kTosa);

    Values copies(parts.nodes.size());
    for (size_t i = 0; i < operands.size(); ++i) copies[parts.inputs[i]] = operands[i];
    for (const Node& part : parts.nodes) {
        Values inputs;
        for (const Value input : part.inputs) inputs.push_back(copies[input.node]);
        if (!part.is(kInput)) copies[part.id] = out.add(*part.op, inputs, part.attrs);
    }
    const Value result = copies[parts.outputs.front().node];
    return keepsLayout || !op.channelsLast() ? result : out.transposed(result, {0, 2, 3, 1});
}

} // namespace dg::arm
