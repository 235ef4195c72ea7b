#include "engine/ops/registry.h"

#include "engine/ir/text_form.h"
#include "engine/ops/families.h"

#include <algorithm>
#include <unordered_map>

namespace dg {

const std::vector<const OpDef*>& allOps() {
    static const ops::OpList all = [] {
        using namespace ops;
        OpList list{&kOpaque, &kDelegate};
        for (const auto family : {activationOps,
                                  arithmeticOps,
                                  weightedOps,
                                  poolOps,
                                  reductionOps,
                                  normalizationOps,
                                  movementOps,
                                  attentionOps,
                                  recurrentOps,
                                  logicOps,
                                  indexingOps,
                                  resamplingOps,
                                  controlOps,
                                  qdqOps,
                                  aliasOps,
                                  samplingOps,
                                  factoryOps,
                                  statisticOps,
                                  rearrangingOps,
                                  convPool1d3dOps,
                                  formulaOps,
                                  scatteringOps,
                                  fourierOps,
                                  fakeQuantizeOps,
                                  primOps,
                                  selectionOps,
                                  tfliteTensorOps,
                                  tfliteElementwiseOps,
                                  tfliteMovementOps,
                                  tfliteForeignOps,
                                  tosaTensorOps,
                                  tosaElementwiseOps,
                                  tosaMovementOps,
                                  cortexMLayerOps,
                                  cortexMElementwiseOps})
            std::ranges::copy(family(), std::back_inserter(list));
        return list;
    }();
    return all;
}

const OpDef* findOp(std::string_view name) {
    static const auto byName = [] {
        std::unordered_map<std::string_view, const OpDef*> index;
        for (const OpDef* op : allOps()) index.emplace(op->name, op);
        return index;
    }();
    const auto found = byName.find(name);
    return found == byName.end() ? nullptr : found->second;
}

Graph parseGraph(std::string_view text) {
    return parseGraph(text, [](std::string_view name) -> const OpDef* {
        if (const OpDef* op = findOp(name)) return op;
        const auto found = std::ranges::find_if(allOps(), [&](const OpDef* op) { return shortName(op->name) == name; });
        return found == allOps().end() ? nullptr : *found;
    });
}

} // namespace dg
