#include "engine/ops/edge.h"
#include "engine/passes/passes.h"

#include <cmath>

namespace dg::passes {
namespace {

// The values that ExecuTorch's Arm backend takes.
constexpr double kLowest = -256, kHighest = 255;

/// Masks are also filled with the lowest f32 or bf16.
bool isEndless(double value) { return std::fabs(value) > 3e38; }

void limit(Rewriter& rw, const Node& node) {
    if (!node.is(edge::kAdd) && !node.is(edge::kSub) && !node.is(edge::kWhere)) return;
    Values inputs = node.inputs;
    for (Value& input : inputs) {
        const Tensor* constant = rw.constantOf(input);
        if (!constant || !isFloat(constant->dtype())) continue;
        Floats values = constant->doubles();
        if (std::ranges::none_of(values, isEndless)) continue;
        for (double& value : values)
            if (isEndless(value)) value = value < 0 ? kLowest : kHighest;
        input = rw.constant(Tensor::of(constant->type(), values));
    }
    if (inputs != node.inputs) rw.replace(rw.repeat(node, inputs));
}

} // namespace

Pass limitInfinities() {
    return patternPass("limit-infinities",
                       "Replaces the infinities in a mask with -256 or 255. No code stands for infinity, so "
                       "quantization would otherwise erase the mask.",
                       limit);
}

} // namespace dg::passes
