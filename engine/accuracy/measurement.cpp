#include "engine/accuracy/measurement.h"
#include "engine/kernels/quantize.h"

namespace dg {
namespace {

constexpr size_t kRun = 2048;

/// A layer's real values. Bytes are widened a run at a time, which stays in the cache.
class RealRuns {
public:
    explicit RealRuns(const EncodedTensor& layer) {
        const QuantPtr& quant = layer.sourceTensor.quant;
        if (quant && !quant->perChannel() && layer.stored.dtype() == DType::I8) m_quant = quant;
        m_values = m_quant ? layer.ordered() : layer.real().to(DType::F32);
    }

    int64_t count() const { return m_values.count(); }

    std::span<const float> at(size_t first, size_t count) {
        if (!m_quant) return m_values.values<float>().subspan(first, count);
        kernels::dequantize(m_values.values<int8_t>().subspan(first, count), m_quant->scale(),
                            static_cast<float>(m_quant->zeroPoint()), m_run);
        return {m_run, count};
    }

    Histogram histogram() const {
        if (!m_quant) return Histogram(m_values.values<float>());
        // In four tallies, because a run of one code would wait on itself.
        std::array<std::array<int64_t, 256>, 4> tallies{};
        const auto codes = m_values.bytes();
        for (size_t i = 0; i < codes.size(); ++i) ++tallies[i % 4][codes[i]];
        std::vector<float> values;
        Ints counts;
        for (int byte = 0; byte < 256; ++byte) {
            const int64_t count = tallies[0][byte] + tallies[1][byte] + tallies[2][byte] + tallies[3][byte];
            if (count == 0) continue;
            values.push_back(static_cast<float>(static_cast<int8_t>(byte) - m_quant->zeroPoint()) * m_quant->scale());
            counts.push_back(count);
        }
        return {values, counts};
    }

private:
    /// Null if the values are real already.
    QuantPtr m_quant;
    Tensor m_values;
    alignas(64) float m_run[kRun];
};

LayerAccuracy compared(const Tensor& inFloat, const EncodedTensor& inQdq, const EncodedTensor& inProgram,
                       bool inDetail) {
    const Tensor exact = inFloat.to(DType::F32);
    const auto all = exact.values<float>();
    RealRuns quantized(inQdq), actual(inProgram);
    LayerAccuracy layer;
    layer.quant = inProgram.sourceTensor.quant;
    layer.count = std::ssize(all);
    ensure(quantized.count() == layer.count && actual.count() == layer.count, "compared tensors have one size");
    for (size_t first = 0; first < all.size(); first += kRun) {
        const size_t count = std::min(kRun, all.size() - first);
        const auto ofFloat = all.subspan(first, count), ofQdq = quantized.at(first, count),
                   ofProgram = actual.at(first, count);
        layer.ThreeWayError::merge({{ofFloat, ofProgram}, {ofFloat, ofQdq}, {ofQdq, ofProgram}});
        layer.widenFloatRange(finiteRangeOf(ofFloat));
        if (layer.quant) layer.clipped += clippedCount(ofFloat, *layer.quant);
    }
    if (inDetail) {
        layer.floatValues = Histogram(all);
        layer.programValues = actual.histogram();
    }
    return layer;
}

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

Measurement SampleMeter::measure(const Sample& sample, size_t index, const Job& job) {
    CarriedState before = m_qdqState;
    LayerStream inFloat(m_float, m_floatState, sample.inputs, m_inFloat, job),
        inQdq(m_qdq, m_qdqState, sample.inputs, m_inQdq, job),
        inProgram(m_program, m_programState, sample.inputs, m_inProgram, job);
    // The detail costs as much as all else, and settles early.
    const bool inDetail = index < m_allDetailedUpTo || index % 32 < 4;
    Measurement found{{sample.name, sample.labels}, inDetail};
    const auto isHolder = [&](const Node& node) {
        const auto holder = m_inQdq.find(node.sourceTensor.origin);
        return holder != m_inQdq.end() && holder->second == &node;
    };
    const auto compareLayer = [&](OriginId origin) {
        EncodedTensor exact = inFloat.take(origin);
        const EncodedTensor held = inProgram.take(origin);
        LayerAccuracy layer = compared(referenceFor(m_compilation, exact, held), inQdq.take(origin), held, inDetail);
        layer.node = m_compilation.model->graph->origin(origin).name;
        layer.origin = origin;
        found.layers.emplace(origin, std::move(layer));
        return exact;
    };
    // Once a layer is measured, the float model's values take its place.
    const auto measureOwnError = [&](const Node& node, Tensors& results, int partition) {
        before.watch(node, results, partition);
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
