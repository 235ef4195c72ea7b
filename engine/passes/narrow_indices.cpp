#include "engine/ops/edge/edge.h"
#include "engine/passes/pass.h"

namespace dg::passes {
namespace {

void narrow(Rewriter& rw, const Node& node) {
    const bool narrows = node.is(edge::kCast) && (node.type().dtype == DType::Bool || node.type().dtype == DType::I32);
    Values inputs = node.inputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
        if ((!narrows && !edge::isIndexOperand(node, i)) || !inputs[i] || rw.type(inputs[i]).dtype != DType::I64)
            continue;
        const Tensor* constant = rw.constantOf(inputs[i]);
        if (constant && constant->to(DType::I32).to(DType::I64) == *constant)
            inputs[i] = rw.constant(constant->to(DType::I32));
        else if (const Node* cast = rw.producedBy(inputs[i], edge::kCast);
                 cast && rw.type(cast->input(0)).dtype == DType::I32)
            inputs[i] = cast->input(0);
        else if (const Node* input = rw.producedBy(inputs[i], kInput);
                 input && !(narrows && node.type().dtype == DType::I32)) {
            rw.merging({input});
            inputs[i] = rw.add(edge::kCast, {inputs[i]}, {{"dtype", DType::I32}});
            rw.merging({&node});
        }
    }
    if (inputs != node.inputs) rw.replace(rw.repeat(node, inputs));
}

} // namespace

Pass narrowIndices() {
    return patternPass("narrow-indices",
                       "Turns 64-bit indices and masks into 32-bit ones, which is all that TOSA has. An input is cast "
                       "on the CPU, and its values must fit.",
                       narrow);
}

} // namespace dg::passes
