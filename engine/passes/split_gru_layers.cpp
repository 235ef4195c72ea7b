#include "engine/ops/edge/edge.h"
#include "engine/passes/pass.h"

namespace dg::passes {
namespace {

void splitLayers(Rewriter& rw, const Node& gru) {
    if (!gru.is(edge::kGru)) return;
    const int64_t layers = gru.attrs.integer("num_layers");
    if (layers < 2) return;

    const int64_t directions = rw.shape(gru.input(1))[0] / layers;
    const int64_t weightsPerLayer = (std::ssize(gru.inputs) - 2) / layers;
    const Values initialStates = rw.addAll(edge::kSplit, {gru.input(1)}, {{"split_sizes", Ints(layers, directions)}});
    Value sequence = gru.input(0);
    Values finalStates;
    for (int64_t layer = 0; layer < layers; ++layer) {
        Values operands{sequence, initialStates[layer]};
        const auto weights = gru.inputs.begin() + 2 + layer * weightsPerLayer;
        operands.insert(operands.end(), weights, weights + weightsPerLayer);
        const Values results = rw.addAll(edge::kGru, operands, gru.attrs.with("num_layers", 1));
        sequence = results[0];
        finalStates.push_back(results[1]);
    }
    rw.replace(Values{sequence, rw.add(edge::kCat, finalStates)});
}

} // namespace

Pass splitGruLayers() {
    return patternPass("split-gru-layers",
                       "Turns a GRU of several layers into a chain of one-layer GRUs. The initial state is split "
                       "between them, and their final states are joined again.",
                       splitLayers);
}

} // namespace dg::passes
