#include "engine/ops/edge/edge.h"
#include "engine/passes/remedies.h"

#include <algorithm>

namespace dg::passes {
namespace {

void restate(Rewriter& rw, const Node& conv, int64_t limit) {
    if (!conv.is(edge::kConvolution) || conv.attrs.flag("transposed")) return;
    const kernels::Window window = edge::convolutionWindow(conv.attrs, rw.shape(conv.input(1)));
    const auto refused = [&](size_t axis) {
        return window.stride[axis] > limit && (window.pads() || window.dilation[axis] > 1);
    };
    if (!refused(0) && !refused(1)) return;
    Values inputs = conv.inputs;
    const Ints& pad = window.padBefore;
    if (window.pads()) inputs[0] = rw.add(edge::kPad, {inputs[0]}, {{"pad", Ints{pad[1], pad[1], pad[0], pad[0]}}});
    Ints stride = window.stride, steps{1, 1};
    for (const size_t axis : {0, 1}) {
        if (window.dilation[axis] == 1) continue;
        stride[axis] = largestDivisor(stride[axis], limit);
        steps[axis] = window.stride[axis] / stride[axis];
    }
    const Value result =
        rw.add(edge::kConvolution, inputs, conv.attrs.with("padding", Ints{0, 0}).with("stride", stride));
    rw.replace(subsampled(rw, result, steps, conv.type().shape));
}

} // namespace

int64_t largestDivisor(int64_t value, int64_t limit) {
    int64_t divisor = std::min(value, limit);
    while (value % divisor != 0) --divisor;
    return divisor;
}

Value subsampled(Builder& builder, Value image, const Ints& steps, const Shape& shape) {
    for (const int64_t axis : {2, 3})
        if (builder.shape(image)[axis] != shape[axis])
            image = builder.add(
                edge::kSlice, {image},
                {{"dim", axis}, {"end", (shape[axis] - 1) * steps[axis - 2] + 1}, {"step", steps[axis - 2]}});
    return image;
}

Pass restateLargeStrides(int64_t limit) {
    return patternPass("large-strides",
                       "Pads in an op of its own before a convolution with a large stride, which the NPU then takes. "
                       "With a dilation, the stride shrinks, and a slice drops the extra results.",
                       [=](Rewriter& rw, const Node& node) { restate(rw, node, limit); });
}

} // namespace dg::passes
