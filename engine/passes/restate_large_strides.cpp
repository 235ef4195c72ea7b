#include "engine/ops/edge/edge.h"
#include "engine/passes/pass.h"
#include "engine/passes/shared_rewrites.h"

namespace dg::passes {
namespace {

void restateLargeStride(const int64_t& limit, Rewriter& rw, const Node& conv) {
    if (!conv.is(edge::kConvolution) || conv.attrs.flag("transposed")) return;
    const kernels::Window window = edge::convolutionWindow(conv.attrs, rw.shape(conv.input(1)));
    const bool isDepthwise = conv.attrs.integer("groups") > 1 && rw.shape(conv.input(1))[1] == 1;
    const auto isLarge = [&](int64_t axis) { return window.stride[axis] > limit && conv.type().size(axis + 2) > 1; };
    const bool dilates = window.dilation != Ints{1, 1};
    if (isDepthwise || (!isLarge(0) && !isLarge(1)) || (!window.pads() && !dilates)) return;
    Values inputs = conv.inputs;
    const Ints& pad = window.padBefore;
    if (window.pads()) inputs[0] = rw.add(edge::kPad, {inputs[0]}, {{"pad", Ints{pad[1], pad[1], pad[0], pad[0]}}});
    Ints stride = window.stride, steps{1, 1};
    for (const size_t axis : {0, 1}) {
        if (!dilates) break;
        stride[axis] = largestDivisor(stride[axis], limit);
        steps[axis] = window.stride[axis] / stride[axis];
    }
    const Value result =
        rw.add(edge::kConvolution, inputs, conv.attrs.with("padding", Ints{0, 0}).with("stride", stride));
    rw.replace(subsampled(rw, result, steps, conv.type().shape));
}

} // namespace

Pass restateLargeStrides(int64_t limit) {
    return patternPass("large-strides",
                       "Pads in an op of its own before a convolution with a large stride, which the NPU then takes. "
                       "With a dilation, the stride shrinks, and a slice drops the extra results.",
                       {restateLargeStride, limit});
}

} // namespace dg::passes
