#include "engine/ops/edge/edge.h"
#include "engine/ops/precision.h"
#include "engine/passes/pass.h"

namespace dg::passes {

namespace {

/// No target takes an empty tensor, and a cache starts as one.
void dropEmptyParts(Rewriter& rw, const Node& cat) {
    Values parts = cat.inputs;
    std::erase_if(parts, [&](Value part) { return rw.type(part).count() == 0; });
    if (parts.empty() || parts == cat.inputs) return;
    rw.replace(edge::castTo(rw, rw.add(edge::kCat, parts, cat.attrs), cat.type().dtype));
}

bool isPlainDivision(const Node& node) {
    return node.opName() == "aten.div.Tensor_mode" && !node.is(kOpaque) && !node.attrs.has("rounding_mode");
}

void normalize(Rewriter& rw, const Node& node) {
    if (node.is(edge::kCat)) return dropEmptyParts(rw, node);
    if (isPlainDivision(node)) return rw.replace(rw.add(edge::kDiv, node.inputs));
    if (!node.op->has(Alias)) return;
    // A `contiguous` goes, but NXP's quantizer stops at it, so the view after it keeps it as an origin.
    if (const Value operand = rw.source().node(node.id).input(0); operand && node.op->has(MayShareMemory))
        if (const Node& before = rw.source().producer(operand); before.shortOpName() == "contiguous")
            rw.merging({&node, &before});
    rw.replace(node.op->decompose(rw, node));
}

} // namespace

Pass normalizeOps() {
    return required(
        repeatedPatternPass("normalize-ops",
                            "Gives each op its one edge name, so conv2d becomes convolution, and flatten becomes "
                            "view_copy. Dropout does nothing in inference, and goes.",
                            normalize));
}

} // namespace dg::passes
