// Neutron takes one op for each QDQ cluster. These passes give a weighted op's companions clusters of their own.
#include "engine/ops/edge/edge.h"
#include "engine/targets/neutron/neutron.h"

namespace dg::neutron {
namespace {

bool hasQuantizedWeights(const Rewriter& rw, const Node& node) {
    return node.op->has(Weighted) && rw.producedBy(node.input(edge::weightedOperands(node).weight), Dequantizes);
}

/// Puts a Q and a DQ between two nodes.
Value throughCodes(Rewriter& rw, const Node& from, const Node& to, const QuantPtr& quant) {
    rw.merging({&from});
    const Value codes = edge::quantize(rw, from.output(), quant);
    rw.merging({&to});
    return edge::dequantize(rw, codes, quant, from.type().dtype);
}

void isolateLeading(Rewriter& rw, const Node& layer) {
    if (!hasQuantizedWeights(rw, layer)) return;
    const size_t index = edge::weightedOperands(layer).input;
    const Node* move = rw.producedBy(layer.input(index), MovesData);
    const Node* dequantize = move && move->inputs.size() == 1 && move->outputs.size() == 1
                                 ? rw.producedBy(move->input(0), edge::kDequantize)
                                 : nullptr;
    if (!dequantize) return;
    if (const int uses = rw.useCount(move->output()); uses > 1) return rw.decline("{} has {} users", move->name, uses);

    Values inputs = layer.inputs;
    inputs[index] = throughCodes(rw, *move, layer, dequantize->attrs.quant());
    rw.replace(rw.repeat(layer, inputs));
}

void isolateTrailing(Rewriter& rw, const Node& quantize) {
    if (!quantize.is(edge::kQuantize)) return;
    const Node& companion = rw.producer(quantize.input(0));
    if (!companion.is(edge::kView) && !companion.op->has(Clamps)) return;
    const Node& layer = rw.producer(companion.input(0));
    if (!hasQuantizedWeights(rw, layer)) return;
    for (const Node* node : {&layer, &companion})
        if (const int uses = rw.useCount(node->output()); uses > 1)
            return rw.decline("{} has {} users", node->name, uses);

    const Value between = throughCodes(rw, layer, companion, quantize.attrs.quant());
    rw.replace(rw.repeat(quantize, rw.repeat(companion, {between})));
}

} // namespace

Pass isolateLeadingViews() {
    return patternPass("isolate-leading-views",
                       "Adds a Q and a DQ between a view and the layer that it feeds, at the scale that the view "
                       "already has. Either can then be delegated without the other.",
                       isolateLeading);
}

Pass isolateTrailingOps() {
    return patternPass("isolate-trailing-ops",
                       "Adds a Q and a DQ between a layer and the ReLU or view after it, at the later op's scale. The "
                       "layer then saturates where the ReLU would clip, so no precision is lost.",
                       isolateTrailing);
}

} // namespace dg::neutron
