#include "engine/ops/edge/edge.h"
#include "engine/passes/pass.h"
#include "engine/quantize/masks.h"

namespace dg::passes {
namespace {

void fuse(Rewriter& rw, const Node& add) {
    const Node* linear = add.is(edge::kAdd) ? rw.producedBy(add.input(0), edge::kLinear) : nullptr;
    const Tensor* addend = linear ? rw.constantOf(add.input(1)) : nullptr;
    if (!addend) return;
    const Type type = linear->type().withShape({linear->type().size(-1)});
    if (addend->type() != type)
        return rw.decline("it adds {}, and the bias is {}", typeLabel(addend->type()), typeLabel(type));
    if (const int uses = rw.useCount(linear->output()); uses > 1)
        return rw.decline("{} has {} users", linear->name, uses);
    // As a bias it would stretch the weights' scale until they were all zero.
    if (unmaskedEntries(addend->to(DType::F32).values<float>())) return rw.decline("it adds a mask");
    const Tensor* bias = rw.constantOf(linear->input(2));
    if (linear->input(2) && !bias) return rw.decline("the bias is not a constant");
    Floats sums = bias ? bias->doubles() : Floats(type.count());
    const Floats more = addend->doubles();
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += add.attrs.number("alpha") * more[i];
    rw.merging({linear, &add});
    rw.replace(rw.add(edge::kLinear, {linear->input(0), linear->input(1), rw.constant(Tensor::of(type, sums))}));
}

} // namespace

Pass fuseLinearAndAdd() {
    return patternPass(
        "fuse-linear-and-add",
        "Moves a constant that is added to a linear layer's result into its bias. That saves an op, and a rounding.",
        fuse);
}

} // namespace dg::passes
