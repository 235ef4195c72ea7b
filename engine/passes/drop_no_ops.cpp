#include "engine/kernels/movement.h"
#include "engine/ops/edge/edge.h"
#include "engine/passes/passes.h"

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

bool isIdentity(const Node& node, const Type& operand) {
    if (node.inputs.size() != 1 || node.outputs.size() != 1 || node.type() != operand) return false;
    if (node.is(edge::kPermute))
        return kernels::keepsMemoryOrder(operand.shape, kernels::checkedOrder(node.attrs.ints("dims"), operand.rank()));
    return (node.op->has(MovesData) && !node.is(edge::kFlip)) || node.is(edge::kCast);
}

Pass dropNoOps() {
    return patternPass("drop-no-ops",
                       "Removes clones, and the views, slices and casts that change nothing. Each would otherwise need "
                       "a scale and a verdict of its own.",
                       dropIdentity);
}

} // namespace dg::passes
