#include "engine/accuracy/trace.h"
#include "engine/kernels/differences.h"
#include "engine/kernels/elementwise.h"
#include "engine/kernels/movement.h"
#include "engine/kernels/quantize.h"

#include <algorithm>

namespace dg {
namespace {

QuantPtr quantAt(const std::vector<QuantPtr>& boundary, size_t index) {
    return index < boundary.size() ? boundary[index] : nullptr;
}

} // namespace

Tensor EncodedTensor::real() const {
    // Codes are quicker to move than floats, and a tensor in this layout has one scale.
    const Tensor ordered = sourceTensor.channelsLast ? kernels::permute(stored, kernels::kToChannelsFirst) : stored;
    return sourceTensor.quant ? kernels::dequantize(ordered, *sourceTensor.quant) : ordered;
}

Tensor referenceFor(const Compilation& compilation, const EncodedTensor& inFloat, const EncodedTensor& inProgram) {
    const Step* calibrated = compilation.step(StepKind::Calibrate);
    const auto isThisLayer = [&](Value value) {
        return calibrated->state.graph->producer(value).sourceTensor.origin == inFloat.sourceTensor.origin;
    };
    if (!calibrated || !inProgram.sourceTensor.quant ||
        std::ranges::none_of(calibrated->state.statistics->masked, isThisLayer))
        return inFloat.stored;
    const float lowest = rangeOf(*inProgram.sourceTensor.quant).min;
    return kernels::map<float>(inFloat.stored, inFloat.stored.type(),
                               [=](float value) { return std::max(value, lowest); });
}

bool holdsLayer(const Node& node) {
    return node.sourceTensor && !node.is(kConstant) && !node.outputs.empty() &&
           (node.sourceTensor.quant || isFloat(node.type().dtype));
}

Trace::Trace(const State& state, const Tensors& inputs, Keeps keeps, const Job& job, const Watcher& watcher) {
    Tensors given = inputs;
    for (size_t i = 0; i < given.size(); ++i)
        if (const QuantPtr quant = quantAt(state.boundary.inputs, i)) given[i] = kernels::quantize(given[i], *quant);
    const auto keep = [&](const Node& node, Tensors& results, int partition) {
        if (watcher) watcher(node, results, partition);
        if (keeps == Keeps::Layers && holdsLayer(node))
            layers[node.sourceTensor.origin] = {results.front(), node.sourceTensor};
    };
    for (const Tensor& output :
         run(*state.graph, given, keep, job, watcher ? Watching::AllNodes : Watching::AllButSums))
        outputs.push_back({output, {.quant = quantAt(state.boundary.outputs, outputs.size())}});
}

Range rangeOf(const Quant& quant) {
    return {quant.scale() * static_cast<float>(quant.min - quant.zeroPoint()),
            quant.scale() * static_cast<float>(quant.max - quant.zeroPoint())};
}

int64_t clippedCount(const Tensor& real, const Quant& quant) {
    const Tensor values = real.to(DType::F32);
    const float lowest = rangeOf(quant).min - quant.scale() / 2, highest = rangeOf(quant).max + quant.scale() / 2;
    return kernels::countOutside(values.values<float>(), lowest, highest);
}

} // namespace dg
