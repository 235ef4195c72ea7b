#include "engine/passes/complete_clusters.h"

#include "engine/ir/rewriter.h"
#include "engine/ops/edge/edge.h"

namespace dg::passes {
namespace {

using namespace edge;

/// Its result holds only values of its operand, or zero, so the operand's codes can stand for it exactly.
bool keepsCodes(const Node& node) {
    return (node.op->has(MovesData) && node.inputs.size() == 1 && node.outputs.size() == 1) || node.is(kMaxPool) ||
           node.is(kRelu);
}

/// Whether all that reads the node is a layer with quantized weights, perhaps by way of more ops that keep codes.
bool feedsQuantizedLayer(const Rewriter& rw, const Node& node) {
    const Node* user = rw.sourceUses().onlyUser(node.output());
    while (user && keepsCodes(*user)) user = rw.sourceUses().onlyUser(user->output());
    return user && user->op->has(Weighted) &&
           rw.source().producer(user->input(weightedOperands(*user).weight)).op->has(Dequantizes);
}

void carryScale(Rewriter& rw, const Node& node) {
    const Node* source = keepsCodes(node) ? rw.producedBy(node.input(0), kDequantize) : nullptr;
    if (!source || rw.constantOf(source->input(0)) || !feedsQuantizedLayer(rw, node)) return;
    const QuantPtr quant = source->attrs.quant();
    Values results = rw.repeat(node, node.inputs);
    results[0] = dequantize(rw, quantize(rw, results[0], quant), quant, node.type().dtype);
    rw.replace(results);
}

void mergeEqualQuantizes(Rewriter& rw, const Node& node) {
    const Value real = rw.source().node(node.id).input(0);
    for (const NodeId id : rw.sourceUses().of(real)) {
        if (id == node.id || id == Uses::kReturned) return;
        const Node& earlier = rw.source().node(id);
        if (earlier.is(kQuantize) && *earlier.attrs.quant() == *node.attrs.quant()) return rw.replace(earlier.output());
    }
}

} // namespace

Pass completeClusters() {
    return patternPass("complete-clusters",
                       "For a model that was partly quantized in PyTorch: carries a scale across the views and pools "
                       "between two quantized layers, and merges equal Q nodes. Neither changes a value.",
                       [](Rewriter& rw, const Node& node) {
                           node.is(kQuantize) ? mergeEqualQuantizes(rw, node) : carryScale(rw, node);
                       });
}

} // namespace dg::passes
