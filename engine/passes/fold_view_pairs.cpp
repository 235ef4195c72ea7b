#include "engine/ops/edge/edge.h"
#include "engine/passes/pass.h"

#include <algorithm>

namespace dg::passes {
namespace {

/// Whether a view only drops the height of an image of height 1, as follows a 1-D convolution.
bool dropsHeight(const Rewriter& rw, const Node& view) {
    const Shape& image = rw.shape(view.input(0));
    return image.size() == 4 && image[2] == 1 && view.type().shape == Shape{image[0], image[1], image[3]};
}

void sinkView(Rewriter& rw, const Node& node) {
    const Node* view = rw.producedBy(node.input(0), edge::kView);
    if (!view) return;
    if (node.is(edge::kView)) {
        rw.merging({&node, view});
        return rw.replace(edge::view(rw, view->input(0), node.type().shape));
    }
    const bool followsLayer = node.is(edge::kBatchNorm) || node.op->has(Clamps);
    if (!followsLayer || !dropsHeight(rw, *view) || rw.useCount(view->output()) > 1) return;
    Values inputs = node.inputs;
    inputs[0] = view->input(0);
    const Value result = rw.add(*node.op, inputs, node.attrs);
    rw.merging({view});
    rw.replace(edge::view(rw, result, node.type().shape));
}

} // namespace

Pass foldViewPairs() {
    return patternPass(
        "fold-view-pairs",
        "Merges views that follow each other. The view after a 1-D convolution first moves past its batch norm and "
        "ReLU, so that these can still be fused.",
        sinkView);
}

} // namespace dg::passes
