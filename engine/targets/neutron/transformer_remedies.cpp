// The remedies that build a transformer's ops from Neutron's. All their tensors are int8, which costs accuracy.
#include "engine/ops/edge/edge.h"
#include "engine/passes/integer_norms.h"
#include "engine/passes/remedies.h"
#include "engine/targets/neutron/neutron.h"

#include <numbers>

namespace dg::neutron {
namespace {

using namespace edge;

/// As a linear layer, which sums in 32 bits. Neutron's mean would round to its operand's scale.
Value rowMeans(Builder& b, Value rows, double addend) {
    const int64_t length = b.shape(rows)[1];
    const Value weight =
        b.constant(Tensor::of({DType::F32, {1, length}}, Floats(length, 1 / static_cast<double>(length))));
    return b.add(kLinear, {rows, weight, b.constant(Tensor::of({DType::F32, {1}}, {addend}))});
}

void splitNorm(Rewriter& rw, const Node& norm) {
    if ((!norm.is(kLayerNorm) && !norm.is(kRmsNorm)) || norm.type().dtype != DType::F32 || norm.type().count() == 0)
        return;
    for (const Value result : norm.results())
        if (result.index > 0 && rw.useCount(result) > 0) return rw.decline("its statistics are used");
    const int64_t length = elementCount(norm.attrs.ints("normalized_shape"));
    Value rows = view(rw, norm.input(0), {norm.type().count() / length, length});
    if (norm.is(kLayerNorm)) rows = rw.add(kSub, {rows, rowMeans(rw, rows, 0)});
    const double epsilon = norm.is(kLayerNorm) ? norm.attrs.number("eps") : rmsEpsilon(norm, DType::F32);
    const Value factors = rw.add(kRsqrt, {rowMeans(rw, rw.add(kMul, {rows, rows}), epsilon)});
    Value result = view(rw, rw.add(kMul, {rows, factors}), norm.type().shape);
    if (norm.input(1)) result = rw.add(kMul, {result, norm.input(1)});
    if (norm.input(2)) result = rw.add(kAdd, {result, norm.input(2)});
    rw.replace(result);
}

GraphPtr joinAndSplitNorms(const GraphPtr& graph, PassContext& context) {
    return Rewriter::apply(passes::withRmsNormsJoined(graph), context.log, splitNorm);
}

/// PyTorch's tanh form, since (1 + tanh(u)) / 2 is sigmoid(2u). Past ±5 the gate no longer moves.
void restateGelu(Rewriter& rw, const Node& gelu) {
    if (!gelu.is(kGelu) || gelu.type().dtype != DType::F32) return;
    const double slope = 2 * std::sqrt(2 / std::numbers::pi);
    const Value near = rw.add(kClamp, gelu.inputs, {{"min", -5.0}, {"max", 5.0}});
    const Value bend = withScalar(rw, kAdd, withScalar(rw, kMul, rw.add(kMul, {near, near}), 0.044715 * slope), slope);
    rw.replace(rw.add(kMul, {gelu.input(0), rw.add(kSigmoid, {rw.add(kMul, {near, bend})})}));
}

/// A softmax's codes have a fixed zero point, and a batched product takes only 0. A product with 1 gets new ones.
void recentreSoftmax(Rewriter& rw, const Node& product) {
    if (!product.is(kBmm)) return;
    const Node* source = &rw.producer(product.input(0));
    while (source->op->has(MovesData) && source->inputs.size() == 1) source = &rw.producer(source->input(0));
    if (source->is(kSoftmax))
        rw.replace(rw.repeat(product, {withScalar(rw, kMul, product.input(0), 1), product.input(1)}));
}

GraphPtr splitAndRecentre(const GraphPtr& graph, PassContext& context) {
    GraphPtr split = graph;
    for (const OpDef* op : {&kAttention, &kMatmul}) split = passes::splitEarly({}, {}, {op}).run(split, context);
    PassLog unlogged;
    return split == graph ? graph : Rewriter::apply(split, unlogged, recentreSoftmax);
}

} // namespace

Pass splitNorms() {
    return {"norms", "Builds a layer norm or an RMS norm from linear layers, products and an rsqrt, all in int8.",
            joinAndSplitNorms};
}

Pass geluAsSigmoid() {
    return patternPass(
        "gelu",
        "Builds GELU from products and a sigmoid. That is its tanh form, which is within 0.0005 of the exact one.",
        restateGelu);
}

Pass splitAttention() {
    return {"attention",
            "Splits attention and matmul into batched products and a softmax, with the zero points that Neutron needs.",
            splitAndRecentre};
}

} // namespace dg::neutron
