#include "engine/kernels/quantize.h"
#include "engine/ops/edge/edge.h"
#include "engine/passes/pass.h"

#include <cmath>

namespace dg::passes {
namespace {

void quantizeBias(Rewriter& rw, const Node& layer) {
    if (!layer.op->has(Weighted)) return;
    const auto at = edge::weightedOperands(layer);
    const Node *input = rw.producedBy(layer.input(at.input), edge::kDequantize),
               *weight = rw.producedBy(layer.input(at.weight), Dequantizes);
    const Tensor* bias = rw.constantOf(layer.input(at.bias));
    if (!input || !weight || !bias || bias->count() != at.channels) return;
    const Quant& weights = *weight->attrs.quant();
    if (weights.perChannel() && (weights.axis != at.channelAxis || std::ssize(weights.scales) != at.channels))
        return rw.decline("the weight's scales do not run along the output channels");

    const QuantPtr quant = share(biasQuantFor(weights, input->attrs.quant()->scale(), bias->type().rank()));
    const Tensor codes = kernels::quantize(*bias, *quant);
    if (std::ranges::any_of(codes.ints(), [](int64_t code) { return std::abs(code) > 1 << 30; }))
        return rw.decline("the bias does not fit 32 bits at the accumulator's scale");
    Values inputs = layer.inputs;
    inputs[at.bias] = edge::dequantize(rw, rw.constant(codes), quant, bias->dtype());
    rw.replace(rw.repeat(layer, inputs));
}

} // namespace

Pass quantizeBiases() {
    return patternPass(
        "quantize-biases",
        "Stores as int32 a bias that another quantizer left in float. Its scale follows from those of the input "
        "and the weight, which are kept.",
        quantizeBias);
}

} // namespace dg::passes
