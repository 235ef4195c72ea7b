#include "engine/ops/edge/edge.h"
#include "engine/passes/pass.h"
#include "engine/passes/shared_rewrites.h"

#include <algorithm>

namespace dg::passes {
namespace {

void dropIdentity(Rewriter& rw, const Node& node) {
    if (node.inputs.size() != 1 || !isIdentity(node, rw.type(node.input(0)))) return;
    const bool returned = std::ranges::count(rw.sourceUses().of(node.output()), Uses::kReturned) > 0;
    if (returned && rw.producedBy(node.input(0), kInput))
        return rw.decline("it is all that links an input to an output");
    rw.replace(node.input(0));
}

} // namespace

Pass dropNoOps() {
    return patternPass("drop-no-ops",
                       "Removes clones, and the views, slices and casts that change nothing. Each would otherwise need "
                       "a scale and a verdict of its own.",
                       dropIdentity);
}

} // namespace dg::passes
