#include "engine/ops/edge/edge.h"
#include "engine/passes/pass.h"

namespace dg::passes {
namespace {

void restateCeilPool(Rewriter& rw, const Node& pool) {
    if (!pool.is(edge::kMaxPool) || !pool.attrs.flag("ceil_mode") || pool.type().rank() != 4) return;
    const kernels::Window window = edge::poolWindow(pool.attrs);
    if (window.dilation != Ints{1, 1}) return rw.decline("it has a dilation");
    if (rw.useCount(pool.output(1)) > 0) return rw.decline("its indices are used");
    Value image = pool.input(0);
    for (const int64_t axis : {2, 3}) {
        const int64_t size = rw.shape(image)[axis], overhang = -window.leftOver(axis - 2, size);
        if (overhang <= 0) continue;
        Values parts(1 + overhang, edge::slice(rw, image, axis, size - 1, 1));
        parts.front() = image;
        image = rw.add(edge::kCat, parts, {{"dim", axis}});
    }
    rw.replace(rw.add(edge::kMaxPool, {image}, pool.attrs.with("ceil_mode", false)));
}

} // namespace

Pass restateCeilPools() {
    return patternPass("ceil-pools",
                       "Repeats the last row and column under a max pool with ceil_mode, and turns that mode off. A "
                       "repeated value changes no maximum.",
                       restateCeilPool);
}

} // namespace dg::passes
