#include "engine/passes/integer_norms.h"

#include "engine/ops/edge/edge.h"

namespace dg::passes {
namespace {

using namespace edge;

/// Sums over more elements would leave too few of 32 bits to each.
constexpr int64_t kLongestRow = 16384;

std::optional<double> numberAt(const Builder& b, Value value) {
    const Tensor* constant = b.constantOf(value);
    return constant && constant->count() == 1 ? std::optional(constant->doubles().front()) : std::nullopt;
}

/// The mean or the sum that `mean` comes from. A target may have split the first into the second and a product.
const Node* reductionOf(const Rewriter& rw, Value mean, int64_t length) {
    const Node* product = rw.producedBy(mean, kMul);
    if (!product) return rw.producedBy(mean, kMean);
    const bool divides = numberAt(rw, product->input(1)) == static_cast<float>(1 / static_cast<double>(length));
    return divides ? rw.producedBy(product->input(0), kSum) : nullptr;
}

bool reducesSquaresOf(const Rewriter& rw, const Node& reduction, Value x) {
    const Node& squares = rw.producer(reduction.input(0));
    const int64_t rank = squares.type().rank();
    const bool isSquare =
        (squares.is(kMul) && squares.input(1) == x) || (squares.is(kPow) && squares.attrs.number("exponent") == 2);
    return isSquare && squares.input(0) == x && reduction.attrs.flag("keepdim") &&
           reducedAxes(reduction.attrs, rank) == Ints{rank - 1};
}

/// The epsilon, if `factor` is rsqrt(mean(x²) + epsilon) along the last axis.
std::optional<double> epsilonOfFactor(const Rewriter& rw, Value factor, Value x) {
    const int64_t length = rw.type(x).size(-1);
    const Node* root = rw.producedBy(factor, kRsqrt);
    const Node* padded = root ? rw.producedBy(root->input(0), kAdd) : nullptr;
    const Node* reduction = padded ? reductionOf(rw, padded->input(0), length) : nullptr;
    if (!reduction || !reducesSquaresOf(rw, *reduction, x) || padded->attrs.number("alpha") != 1) return std::nullopt;
    const auto epsilon = numberAt(rw, padded->input(1));
    return length <= kLongestRow && epsilon >= 0 ? epsilon : std::nullopt;
}

void joinRmsNorm(Rewriter& rw, const Node& product) {
    if (!product.is(kMul) || product.type().dtype != DType::F32 || product.type().count() == 0) return;
    for (const size_t i : {0, 1}) {
        const Value operand = product.input(i), other = product.input(1 - i);
        if (rw.type(operand) != product.type() || product.type().rank() == 0) continue;
        const Shape row{product.type().size(-1)};
        if (const auto epsilon = epsilonOfFactor(rw, other, operand))
            return rw.replace(rw.add(kRmsNorm, {operand}, {{"normalized_shape", row}, {"eps", *epsilon}}));
        const Node* norm = rw.producedBy(operand, kRmsNorm);
        const Tensor* gains = rw.constantOf(other);
        if (!norm || norm->input(1) || rw.useCount(operand) > 1 || !gains || gains->type() != Type{DType::F32, row} ||
            norm->attrs.ints("normalized_shape") != row)
            continue;
        rw.merging({&product, norm});
        return rw.replace(rw.add(kRmsNorm, {norm->input(0), other}, norm->attrs));
    }
}

GraphPtr keepNormsWhole(const GraphPtr& graph, PassContext& context) {
    GraphPtr joined = withRmsNormsJoined(graph);
    const auto isWhole = [](const Node& node) { return node.is(kSoftmax) || node.is(kLayerNorm) || node.is(kRmsNorm); };
    context.log.rewrites = static_cast<int>(std::ranges::count_if(joined->nodes, isWhole));
    return joined;
}

} // namespace

GraphPtr withRmsNormsJoined(const GraphPtr& graph) {
    PassLog unlogged;
    return Rewriter::apply(graph, unlogged, joinRmsNorm);
}

bool hasIntegerForm(const Rewriter& rw, const Node& node) {
    if (!node.is(kSoftmax) && !node.is(kLayerNorm) && !node.is(kRmsNorm)) return false;
    const Type& type = rw.type(node.input(0));
    if (type.dtype != DType::F32 || type.rank() == 0 || !isKnown(type.shape) || type.count() == 0) return false;
    if (node.is(kSoftmax)) return type.size(node.attrs.integer("dim")) <= kLongestRow;
    const auto isUsable = [&](Value affine) {
        return !affine || (rw.constantOf(affine) && rw.type(affine).dtype == DType::F32);
    };
    const auto isUnused = [&](Value result) { return result.index == 0 || rw.useCount(result) == 0; };
    return elementCount(node.attrs.ints("normalized_shape")) <= kLongestRow && isUsable(node.input(1)) &&
           isUsable(node.input(2)) && std::ranges::all_of(node.results(), isUnused);
}

Pass integerNorms() {
    return {"integer-norms",
            "Keeps each softmax, layer norm and RMS norm whole. The NPU then computes it in 32-bit integers, with a "
            "shift for "
            "each row, so that only its result is rounded.",
            keepNormsWhole};
}

} // namespace dg::passes
