#include "engine/kernels/movement.h"
#include "engine/ops/edge/edge.h"
#include "engine/passes/pass.h"

namespace dg::passes {
namespace {

/// ExecuTorch's limit.
constexpr int64_t kMostGroups = 10;

void split(Rewriter& rw, const Node& conv) {
    if (!conv.is(edge::kConvolution) || conv.attrs.flag("transposed")) return;
    const int64_t groups = conv.attrs.integer("groups");
    const int64_t inputs = rw.shape(conv.input(0))[1] / groups, outputs = conv.type().size(1) / groups;
    if (groups == 1 || (inputs == 1 && outputs == 1)) return;
    if (groups > kMostGroups) return rw.decline("it has {} groups, and at most {} are split", groups, kMostGroups);
    const Tensor *weight = rw.constantOf(conv.input(1)), *bias = rw.constantOf(conv.input(2));
    if (!weight || (conv.input(2) && !bias)) return rw.decline("the weights are not all constants");
    Values parts;
    for (int64_t group = 0; group < groups; ++group) {
        const auto shareOf = [&](const Tensor* all) {
            return all ? rw.constant(kernels::slice(*all, 0, group * outputs, outputs)) : Value{};
        };
        const Values operands{edge::slice(rw, conv.input(0), 1, group * inputs, inputs), shareOf(weight),
                              shareOf(bias)};
        parts.push_back(rw.add(edge::kConvolution, operands, conv.attrs.with("groups", 1)));
    }
    rw.replace(rw.add(edge::kCat, parts, {{"dim", 1}}));
}

} // namespace

Pass splitGroupedConvolutions() {
    return patternPass("split-grouped-convolutions",
                       "Restates a convolution of a few groups as one convolution for each, joined by a cat. The NPU "
                       "has only plain and depthwise ones.",
                       split);
}

} // namespace dg::passes
