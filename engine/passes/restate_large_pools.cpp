#include "engine/ops/edge/edge.h"
#include "engine/passes/remedies.h"
#include "engine/passes/shared_rewrites.h"

#include <algorithm>

namespace dg::passes {
namespace {

using kernels::Window;

Value pooled(Rewriter& rw, const Node& pool, Value image, const Ints& kernel, const Ints& stride) {
    return rw.add(*pool.op, {image}, pool.attrs.with("kernel_size", kernel).with("stride", stride));
}

/// Windows that tile the image are pooled in two rounds. A maximum is also the maximum of overlapping maxima.
void splitKernel(Rewriter& rw, const Node& pool, const Window& window, int64_t limit) {
    const bool tiles = window.kernel == window.stride;
    if (window.pads() || (!tiles && pool.is(edge::kAvgPool))) return rw.decline("its windows are padded, or overlap");
    Ints first(2), second(2);
    for (const size_t axis : {0, 1}) {
        first[axis] = tiles ? largestDivisor(window.kernel[axis], limit) : std::min(window.kernel[axis], limit);
        second[axis] = tiles ? window.kernel[axis] / first[axis] : window.kernel[axis] - first[axis] + 1;
    }
    if (std::ranges::max(second) > limit)
        return rw.decline("{} does not split into two kernels within {}", shapeLabel(window.kernel), limit);
    const Value partly = pooled(rw, pool, pool.input(0), first, tiles ? first : Ints{1, 1});
    rw.replace(pooled(rw, pool, partly, second, tiles ? second : window.stride));
}

void restateLargePool(const PoolLimits& limits, Rewriter& rw, const Node& pool) {
    if ((!pool.is(edge::kAvgPool) && !pool.is(edge::kMaxPool)) || pool.type().rank() != 4) return;
    const Window window = edge::poolWindow(pool.attrs);
    const bool wide = std::ranges::max(window.kernel) > limits.kernel;
    if (!wide && std::ranges::max(window.stride) <= limits.stride) return;
    if (limits.takenAnyway && limits.takenAnyway(pool)) return;
    if (window.roundsUp || window.dilation != Ints{1, 1} || pool.attrs.has("divisor_override"))
        return rw.decline("it has ceil_mode, a dilation or a divisor");
    if (pool.outputs.size() > 1 && rw.useCount(pool.output(1)) > 0) return rw.decline("its indices are used");
    if (wide) return splitKernel(rw, pool, window, limits.kernel);
    Ints stride(2), steps(2);
    for (const size_t axis : {0, 1}) {
        stride[axis] = largestDivisor(window.stride[axis], limits.stride);
        steps[axis] = window.stride[axis] / stride[axis];
    }
    rw.replace(subsampled(rw, pooled(rw, pool, pool.input(0), window.kernel, stride), steps, pool.type().shape));
}

} // namespace

Pass restateLargePools(const PoolLimits& limits) {
    return repeatedPatternPass(
        "large-pools",
        "Restates a pool whose kernel is over the limit as two pools. One whose stride is over the limit gets a "
        "smaller stride, and a slice drops the extra results.",
        {restateLargePool, limits});
}

} // namespace dg::passes
