#include "engine/ops/edge/edge.h"
#include "engine/passes/pass.h"

namespace dg::passes {
namespace {

void restateSelect(Rewriter& rw, const Node& select) {
    if (!select.is(edge::kSelect)) return;
    const edge::SliceRange range = edge::sliceRange(select.attrs, rw.type(select.input(0)));
    rw.replace(edge::view(rw, edge::slice(rw, select.input(0), range.axis, range.start, 1), select.type().shape));
}

} // namespace

Pass selectAsSlice() {
    return patternPass("selects",
                       "Restates an index such as x[:, -1] as a slice of one element and a view. The NPU has both.",
                       restateSelect, {&edge::kSelect});
}

} // namespace dg::passes
