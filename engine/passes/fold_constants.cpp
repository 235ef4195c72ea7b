#include "engine/passes/pass.h"
#include "engine/simulate/interpreter.h"

namespace dg::passes {
namespace {

void foldConstantNode(Rewriter& rw, const Node& node) {
    // A DQ of a constant is how quantized weights are written.
    if (node.inputs.empty() || node.is(kOpaque) || node.op->has(Dequantizes) || node.op->has(HasEffect)) return;
    Tensors operands;
    for (const Value input : node.inputs) {
        const Tensor* constant = rw.constantOf(input);
        if (input && !constant) return;
        operands.push_back(constant ? *constant : Tensor());
    }
    Values results;
    for (Tensor& result : evaluate(node, operands)) results.push_back(rw.constant(std::move(result)));
    rw.replace(results);
}

} // namespace

Pass foldConstants() {
    return patternPass("fold-constants",
                       "Computes each op whose operands are all constants, and keeps the result as a weight. NPUs "
                       "need their weights known ahead of time.",
                       foldConstantNode);
}

} // namespace dg::passes
