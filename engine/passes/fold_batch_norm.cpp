#include "engine/ops/edge.h"
#include "engine/passes/passes.h"

#include <algorithm>
#include <cmath>

namespace dg::passes {
namespace {

Floats valuesOr(const Rewriter& rw, Value constant, int64_t count, double fallback) {
    return constant ? rw.constantOf(constant)->doubles() : Floats(count, fallback);
}

Tensor withScaledRows(const Tensor& weight, const Floats& factors) {
    const Tensor wide = weight.to(DType::F32);
    Tensor scaled(wide.type());
    const auto in = wide.values<float>();
    const auto out = scaled.edit<float>();
    const size_t row = in.size() / std::max<size_t>(factors.size(), 1);
    for (size_t channel = 0; channel < factors.size(); ++channel)
        for (size_t i = channel * row; i < (channel + 1) * row; ++i)
            out[i] = static_cast<float>(in[i] * factors[channel]);
    return scaled.to(weight.dtype());
}

void fold(Rewriter& rw, const Node& norm) {
    if (!norm.is(edge::kBatchNorm)) return;
    const Node& layer = rw.producer(norm.input(0));
    if (!layer.is(edge::kConvolution) && !(layer.is(edge::kLinear) && layer.type().rank() == 2))
        return rw.decline("it follows {}, not a convolution or a rank-2 linear", layer.shortOpName());
    if (const int uses = rw.useCount(layer.output()); uses > 1) return rw.decline("{} has {} users", layer.name, uses);
    for (const Node* node : {&layer, &norm})
        if (!std::all_of(node->inputs.begin() + 1, node->inputs.end(), [&](Value v) { return !v || rw.constantOf(v); }))
            return rw.decline("the weights of {} are not constants", node->name);

    const int64_t channels = norm.type().size(1);
    Floats factors = valuesOr(rw, norm.input(1), channels, 1), bias = valuesOr(rw, layer.input(2), channels, 0);
    const Floats shift = valuesOr(rw, norm.input(2), channels, 0);
    const Floats mean = rw.constantOf(norm.input(3))->doubles(), variance = rw.constantOf(norm.input(4))->doubles();
    for (int64_t c = 0; c < channels; ++c) {
        factors[c] /= std::sqrt(variance[c] + norm.attrs.number("eps"));
        bias[c] = (bias[c] - mean[c]) * factors[c] + shift[c];
    }

    rw.merging({&layer, &norm});
    const Value weight = rw.constant(withScaledRows(*rw.constantOf(layer.input(1)), factors));
    const Value newBias = rw.constant(Tensor::of({layer.type().dtype, {channels}}, bias));
    rw.replace(rw.add(*layer.op, {layer.input(0), weight, newBias}, layer.attrs));
}

} // namespace

Pass foldBatchNorm() {
    return patternPass("fold-batch-norm",
                       "Merges a batch norm into the weights and bias of the convolution or linear layer before it. "
                       "In inference it is only a scale and a shift for each channel.",
                       fold);
}

} // namespace dg::passes
