#include "engine/ops/edge/edge.h"
#include "engine/passes/pass.h"

namespace dg::passes {
namespace {

using IsFusable = bool (*)(const Node&);

void moveIntoBranches(const IsFusable& isFusable, Rewriter& rw, const Node& activation) {
    if (!isFusable(activation)) return;
    const Node* cat = rw.producedBy(activation.input(0), edge::kCat);
    if (!cat) return;
    if (const int uses = rw.useCount(cat->output()); uses > 1) return rw.decline("{} has {} users", cat->name, uses);
    for (const Value part : cat->inputs) {
        const Node& layer = rw.producer(part);
        if (!layer.op->has(Weighted) || (layer.is(edge::kLinear) && layer.type().rank() != 2))
            return rw.decline("{} is not a convolution or a rank-2 linear", layer.name);
        if (const int uses = rw.useCount(part); uses > 1) return rw.decline("{} has {} users", layer.name, uses);
    }
    Values parts;
    for (const Value part : cat->inputs) parts.push_back(rw.add(*activation.op, {part}, activation.attrs));
    rw.replace(rw.repeat(*cat, parts));
}

} // namespace

Pass moveActivationsBeforeCat(IsFusable isFusable) {
    return patternPass(
        "move-activations-before-cat",
        "Copies the activation after a cat into each of its branches. There it can be fused with the layer before it.",
        {moveIntoBranches, isFusable});
}

} // namespace dg::passes
