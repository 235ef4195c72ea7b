#include "engine/passes/pass.h"

#include <algorithm>

namespace dg::passes {

namespace {

void decomposeUnlessPreserved(const std::vector<const OpDef*>& preserved, Rewriter& rw, const Node& node) {
    if (node.op->splits() && std::ranges::count(preserved, node.op) == 0) rw.replace(node.op->decompose(rw, node));
}

} // namespace

Pass decompose(std::vector<const OpDef*> preserved) {
    return required(repeatedPatternPass(
        "decompose",
        "Splits composite ops, such as linear and GRU, into ExecuTorch's edge ops. The target's rules are "
        "written for those.",
        {decomposeUnlessPreserved, std::move(preserved)}));
}

} // namespace dg::passes
