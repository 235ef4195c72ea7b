#include "engine/passes/pass.h"

#include <algorithm>

namespace dg::passes {
namespace {

void separate(Rewriter& rw, const Node& node) {
    Values inputs = node.inputs;
    for (const Value input : node.inputs) {
        const Node* dequantize = rw.producedBy(input, Dequantizes);
        const auto ownUses = std::ranges::count(inputs, input);
        if (dequantize && ownUses > 0 && rw.useCount(input) > ownUses && !node.is(kOpaque))
            std::ranges::replace(inputs, input, rw.add(*dequantize->op, dequantize->inputs, dequantize->attrs));
    }
    if (inputs != node.inputs) rw.replace(rw.repeat(node, inputs));
}

} // namespace

Pass separateDequantizes() {
    return required(patternPass("separate-dequantizes",
                                "Gives each user of a DQ its own copy. Every op then has a QDQ cluster that can move "
                                "without its neighbours.",
                                separate));
}

} // namespace dg::passes
