#include "engine/accuracy/measurement.h"
#include "engine/kernels/quantize.h"

namespace dg {
namespace {

Histogram histogramOf(const Tensor& tensor) { return Histogram(tensor.to(DType::F32).values<float>()); }

void addOutputs(LayerStream& inFloat, LayerStream& inQdq, LayerStream& inProgram, Measurement& found) {
    const auto expected = inFloat.finish(), quantized = inQdq.finish(), returned = inProgram.finish();
    for (size_t i = 0; i < expected.size(); ++i) {
        const Tensor ofFloat = expected[i].real(), ofQdq = quantized[i].real(), ofProgram = returned[i].real();
        found.returned.push_back(returned[i].stored);
        found.values.ofFloat.push_back(ofFloat);
        found.values.ofQdq.push_back(ofQdq);
        found.values.ofProgram.push_back(ofProgram);
        found.outputs.push_back({ErrorSums::ofOutput(ofFloat, ofProgram), {ofFloat, ofQdq}, {ofQdq, ofProgram}});
    }
}

} // namespace

SampleMeter::SampleMeter(const Compilation& compilation)
    : m_compilation(compilation), m_float(compilation.steps.front()->state),
      m_qdq(compilation.upTo(Phase::Quantize).state), m_program(compilation.result()),
      m_inFloat(holdersOf(*m_float.state.graph)), m_inQdq(holdersOf(*m_qdq.state.graph)),
      m_inProgram(holdersOf(*compilation.result().graph)) {
    for (Holders* holders : {&m_inFloat, &m_inQdq, &m_inProgram})
        std::erase_if(*holders, [&](const auto& entry) {
            return !m_inFloat.contains(entry.first) || !m_inQdq.contains(entry.first) ||
                   !m_inProgram.contains(entry.first);
        });
    constexpr int64_t kDetailedValues = 100'000'000, kLeastDetailed = 16;
    int64_t values = 1;
    for (const auto& [origin, holder] : m_inFloat) values += holder->type().count();
    m_allDetailedUpTo = std::max(kLeastDetailed, kDetailedValues / values);
}

Measurement SampleMeter::measure(const Sample& sample, size_t index, const Job& job) const {
    LayerStream inFloat(m_float, sample.inputs, m_inFloat, job), inQdq(m_qdq, sample.inputs, m_inQdq, job),
        inProgram(m_program, sample.inputs, m_inProgram, job);
    // The detail costs as much as all else, and settles early. Samples that run side by side should take equally long.
    const bool inDetail = index < m_allDetailedUpTo || index % 32 < 4;
    Measurement found{{sample.name, sample.labels}, inDetail};
    const auto isHolder = [&](const Node& node) {
        const auto holder = m_inQdq.find(node.sourceTensor.origin);
        return holder != m_inQdq.end() && holder->second == &node;
    };
    const auto compareLayer = [&](OriginId origin) {
        EncodedTensor exact = inFloat.take(origin);
        const EncodedTensor held = inProgram.take(origin);
        const Tensor expected = referenceFor(m_compilation, exact, held), quantized = inQdq.take(origin).real(),
                     actual = held.real();
        LayerAccuracy layer{{{expected, actual}, {expected, quantized}, {quantized, actual}},
                            m_compilation.model->graph->origin(origin).name,
                            origin,
                            held.sourceTensor.quant};
        layer.count = expected.count();
        layer.clipped = layer.quant ? clippedCount(expected, *layer.quant) : 0;
        layer.floatRange = finiteRangeOf(expected.to(DType::F32).values<float>());
        if (inDetail) {
            layer.floatValues = histogramOf(expected);
            layer.programValues = histogramOf(actual);
        }
        found.layers.emplace(origin, std::move(layer));
        return exact;
    };
    // Once a layer is measured, the float model's values take its place.
    const auto measureOwnError = [&](const Node& node, Tensors& results, int) {
        if (!isHolder(node)) return;
        const SourceTensor& source = node.sourceTensor;
        const EncodedTensor held{results.front(), source};
        const Tensor exact = referenceFor(m_compilation, compareLayer(source.origin), held).reshaped(node.type().shape);
        found.layers.at(source.origin).own = {exact, held.real()};
        results.front() = source.quant ? kernels::quantize(exact, *source.quant) : exact.to(node.type().dtype);
    };
    if (inDetail) run(m_qdq.executable, sample.inputs, measureOwnError, job);
    else
        for (const Node& node : m_qdq.state.graph->nodes)
            if (isHolder(node)) compareLayer(node.sourceTensor.origin);
    addOutputs(inFloat, inQdq, inProgram, found);
    return found;
}

} // namespace dg
