#include "engine/passes/passes.h"

namespace dg::passes {

Pass normalizeOps() {
    return required(patternPass("normalize-ops",
                                "Gives each op its one edge name, so conv2d becomes convolution, and flatten becomes "
                                "view_copy. Dropout does nothing in inference, and goes.",
                                [](Rewriter& rw, const Node& node) {
                                    if (node.op->has(Spelling)) rw.replace(node.op->decompose(rw, node));
                                }));
}

} // namespace dg::passes
