#include "engine/ops/edge/edge.h"
#include "engine/passes/passes.h"

#include <algorithm>
#include <cmath>

namespace dg::passes {
namespace {

void restate(Rewriter& rw, const Node& norm) {
    if (!norm.is(edge::kBatchNorm)) return;
    const auto affine = affineOf(rw, norm);
    if (!affine) return rw.decline("its statistics are not constants");
    const Type& type = norm.type();
    const int64_t channels = type.size(1);
    const Value image =
        type.rank() == 4 ? norm.input(0) : edge::view(rw, norm.input(0), {type.size(0), channels, -1, 1});
    const Value weight = rw.constant(Tensor::of({type.dtype, {channels, 1, 1, 1}}, affine->factors));
    const Value bias = rw.constant(Tensor::of({type.dtype, {channels}}, affine->shifts));
    rw.replace(edge::view(rw, rw.add(edge::kConvolution, {image, weight, bias}, {{"groups", channels}}), type.shape));
}

} // namespace

std::optional<Affine> affineOf(const Builder& builder, const Node& norm) {
    if (!std::all_of(norm.inputs.begin() + 1, norm.inputs.end(), [&](Value v) { return !v || builder.constantOf(v); }))
        return std::nullopt;
    const auto valuesOr = [&](size_t operand, double fallback) {
        return norm.input(operand) ? builder.constantOf(norm.input(operand))->doubles()
                                   : Floats(norm.type().size(1), fallback);
    };
    Affine affine{valuesOr(1, 1), valuesOr(2, 0)};
    const Floats mean = valuesOr(3, 0), variance = valuesOr(4, 1);
    for (size_t c = 0; c < mean.size(); ++c) {
        affine.factors[c] /= std::sqrt(variance[c] + norm.attrs.number("eps"));
        affine.shifts[c] -= mean[c] * affine.factors[c];
    }
    return affine;
}

Pass batchNormAsConvolution() {
    return patternPass("batch-norm-as-convolution",
                       "Restates a batch norm that has no layer to fold into as a 1×1 depthwise convolution. Each "
                       "channel then keeps a scale of its own.",
                       restate, {&edge::kBatchNorm});
}

} // namespace dg::passes
