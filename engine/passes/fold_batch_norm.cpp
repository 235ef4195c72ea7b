#include "engine/kernels/elementwise.h"
#include "engine/ops/edge/edge.h"
#include "engine/passes/pass.h"
#include "engine/passes/shared_rewrites.h"

namespace dg::passes {
namespace {

Tensor withScaledChannels(const Tensor& weight, int64_t axis, const Floats& factors) {
    const Tensor wide = weight.to(DType::F32);
    Tensor scaled = Tensor::unfilled(wide.type());
    const auto in = wide.values<float>();
    const auto out = scaled.edit<float>();
    kernels::forEachRun(weight.shape(), axis, [&](int64_t channel, int64_t first, int64_t run) {
        const double factor = factors[channel];
        for (int64_t i = first; i < first + run; ++i) out[i] = static_cast<float>(in[i] * factor);
    });
    return scaled.to(weight.dtype());
}

void foldIntoLayer(Rewriter& rw, const Node& norm) {
    if (!norm.is(edge::kBatchNorm)) return;
    const Node& layer = rw.producer(norm.input(0));
    if (!layer.is(edge::kConvolution) && !(layer.is(edge::kLinear) && layer.type().rank() == 2))
        return rw.decline("it follows {}, not a convolution or a rank-2 linear", layer.shortOpName());
    if (const int uses = rw.useCount(layer.output()); uses > 1) return rw.decline("{} has {} users", layer.name, uses);
    const auto affine = affineOf(rw, norm);
    const Tensor *weight = rw.constantOf(layer.input(1)), *bias = rw.constantOf(layer.input(2));
    if (!affine || !weight || (layer.input(2) && !bias)) return rw.decline("the weights are not all constants");
    const auto at = edge::weightedOperands(layer);
    if (weight->shape()[at.channelAxis] != at.channels)
        return rw.decline("{} is both grouped and transposed", layer.name);

    Floats shifts = bias ? bias->doubles() : Floats(at.channels);
    for (int64_t c = 0; c < at.channels; ++c) shifts[c] = shifts[c] * affine->factors[c] + affine->shifts[c];
    rw.merging({&layer, &norm});
    const Value newWeight = rw.constant(withScaledChannels(*weight, at.channelAxis, affine->factors));
    const Value newBias = rw.constant(Tensor::of({layer.type().dtype, {at.channels}}, shifts));
    rw.replace(rw.add(*layer.op, {layer.input(0), newWeight, newBias}, layer.attrs));
}

} // namespace

Pass foldBatchNorm() {
    return patternPass("fold-batch-norm",
                       "Merges a batch norm into the weights and bias of the convolution or linear layer before it. "
                       "In inference it is only a scale and a shift for each channel.",
                       foldIntoLayer, {&edge::kBatchNorm});
}

} // namespace dg::passes
