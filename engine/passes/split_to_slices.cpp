#include "engine/ops/edge/edge.h"
#include "engine/passes/pass.h"

namespace dg::passes {
namespace {

void toSlices(Rewriter& rw, const Node& split) {
    if (!split.is(edge::kSplit)) return;
    Values slices;
    int64_t start = 0;
    for (const int64_t size : split.attrs.ints("split_sizes")) {
        slices.push_back(edge::slice(rw, split.input(0), split.attrs.integer("dim"), start, size));
        start += size;
    }
    rw.replace(slices);
}

} // namespace

Pass splitToSlices() {
    return patternPass("split-to-slices",
                       "Restates a split as one slice for each part. The NPU has a slice, but no split.", toSlices,
                       {&edge::kSplit});
}

} // namespace dg::passes
