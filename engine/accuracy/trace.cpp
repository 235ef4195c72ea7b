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

Tensors encodedInputs(const State& state, Tensors inputs) {
    for (size_t i = 0; i < inputs.size(); ++i)
        if (const QuantPtr quant = quantAt(state.boundary.inputs, i)) inputs[i] = kernels::quantize(inputs[i], *quant);
    return inputs;
}

std::vector<EncodedTensor> encodedOutputs(const State& state, const Tensors& results) {
    std::vector<EncodedTensor> outputs;
    for (const Tensor& result : results)
        outputs.push_back({result, {.quant = quantAt(state.boundary.outputs, outputs.size())}});
    return outputs;
}

Tensor EncodedTensor::ordered() const {
    return sourceTensor.channelsLast ? kernels::permute(stored, kernels::kToChannelsFirst) : stored;
}

Tensor EncodedTensor::real() const {
    // Codes are quicker to move than floats, and a tensor in this layout has one scale.
    return sourceTensor.quant ? kernels::dequantize(ordered(), *sourceTensor.quant) : ordered();
}

Tensor EncodedTensor::unequalized() const {
    if (!sourceTensor.channelFactors) return real();
    const Tensor amplified = real();
    return kernels::zip<float>(amplified, *sourceTensor.channelFactors, amplified.type(), std::multiplies());
}

Tensor referenceFor(const Compilation& compilation, const EncodedTensor& inFloat, const EncodedTensor& inProgram) {
    const SourceTensor& source = inProgram.sourceTensor;
    Tensor exact = inFloat.stored;
    if (source.channelFactors) exact = kernels::zip<float>(exact, *source.channelFactors, exact.type(), std::divides());
    const Step* calibrated = compilation.step(StepKind::Calibrate);
    if (!calibrated || !source.quant) return exact;

    const State& state = calibrated->state;
    const auto isThisLayer = [&](Value value) {
        return state.graph->producer(value).sourceTensor.origin == inFloat.sourceTensor.origin;
    };
    const Range codes = rangeOf(*source.quant);
    if (std::ranges::any_of(state.statistics->masked, isThisLayer))
        return kernels::map<float>(exact, exact.type(), [=](float value) { return std::max(value, codes.min); });
    if (!state.keptRanges) return exact;
    const auto kept =
        std::ranges::find_if(*state.keptRanges, [&](const auto& entry) { return isThisLayer(entry.first); });
    if (kept == state.keptRanges->end()) return exact;
    return kernels::zip<float>(exact, withinKeptRange(exact, kept->second, source), exact.type(),
                               [=](float value, float atBound) {
                                   return std::clamp(value, std::min(codes.min, atBound), std::max(codes.max, atBound));
                               });
}

bool holdsLayer(const Node& node) {
    return node.sourceTensor && !node.is(kConstant) && !node.outputs.empty() &&
           (node.sourceTensor.quant || isFloat(node.type().dtype));
}

Trace::Trace(const State& state, const Tensors& inputs, Keeps keeps, const Job& job, const Watcher& watcher) {
    const auto keep = [&](const Node& node, Tensors& results, int partition) {
        if (watcher) watcher(node, results, partition);
        if (keeps == Keeps::Layers && holdsLayer(node))
            layers[node.sourceTensor.origin] = {results.front(), node.sourceTensor};
    };
    const Watching watching = watcher ? Watching::AllNodes : Watching::Layers;
    const Executable executable(*state.graph, Executable::Runs::One);
    outputs =
        encodedOutputs(state, Interpreter(executable, encodedInputs(state, inputs), keep, job, watching).finish());
}

Holders holdersOf(const Graph& graph) {
    Holders holders;
    for (const Node& node : graph.nodes) {
        if (node.is(kDelegate))
            for (const auto& [origin, inner] : holdersOf(*node.attrs.graph("body"))) holders[origin] = inner;
        if (holdsLayer(node)) holders[node.sourceTensor.origin] = &node;
    }
    return holders;
}

LayerStream::LayerStream(const RunnableStep& step, CarriedState& carried, const Tensors& inputs, const Holders& wanted,
                         const Job& job)
    : m_state(step.state), m_interpreter(
                               step.executable, encodedInputs(step.state, inputs),
                               [this, &wanted, &carried](const Node& node, Tensors& results, int partition) {
                                   carried.watch(node, results, partition);
                                   const auto holder = wanted.find(node.sourceTensor.origin);
                                   if (holder != wanted.end() && holder->second == &node)
                                       m_ready[holder->first] = {results.front(), node.sourceTensor};
                               },
                               job, Watching::Layers) {}

EncodedTensor LayerStream::take(OriginId layer) {
    while (!m_ready.contains(layer)) ensure(m_interpreter.step(), "a layer that is asked for is computed");
    return m_ready.extract(layer).mapped();
}

std::vector<EncodedTensor> LayerStream::finish() { return encodedOutputs(m_state, m_interpreter.finish()); }

Range rangeOf(const Quant& quant) {
    return {quant.scale() * static_cast<float>(quant.min - quant.zeroPoint()),
            quant.scale() * static_cast<float>(quant.max - quant.zeroPoint())};
}

int64_t clippedCount(std::span<const float> real, const Quant& quant) {
    const float lowest = rangeOf(quant).min - quant.scale() / 2, highest = rangeOf(quant).max + quant.scale() / 2;
    return kernels::countOutside(real, lowest, highest);
}

} // namespace dg
