#include "engine/ops/edge/edge.h"
#include "engine/passes/pass.h"
#include "engine/passes/shared_rewrites.h"

namespace dg::passes {
namespace {

void restateBatchNorm(Rewriter& rw, const Node& norm) {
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

Pass batchNormAsConvolution() {
    return patternPass("batch-norm-as-convolution",
                       "Restates a batch norm that has no layer to fold into as a 1×1 depthwise convolution. Each "
                       "channel then keeps a scale of its own.",
                       restateBatchNorm, {&edge::kBatchNorm});
}

} // namespace dg::passes
