#include "engine/cures/layer_sweep.h"

#include "engine/kernels/quantize.h"
#include "engine/ops/edge/edge.h"
#include "engine/simulate/interpreter.h"
#include "engine/support/parallel.h"

namespace dg::cures {
namespace {

constexpr int64_t kMostSamples = 128, kMostBytes = 512 << 20;

/// For each key of attention's weights, whether any query sees it. Empty if all do.
std::vector<bool> attendedKeys(const Tensor& weights) {
    std::vector<bool> isAttended(weights.shape().back());
    for (size_t i = 0; const float weight : weights.values<float>()) {
        if (weight != 0) isAttended[i % isAttended.size()] = true;
        ++i;
    }
    const auto count = std::ranges::count(isAttended, true);
    return count == 0 || count == std::ssize(isAttended) ? std::vector<bool>() : isAttended;
}

} // namespace

LayerSweep::LayerSweep(const Graph& graph, const Annotations& annotations, const FittedLayers& fitted,
                       SampleStream& samples)
    : m_graph(graph), m_annotations(annotations), m_fitted(fitted), m_lastUser(graph.nodes.size(), -1) {
    for (const Node& node : graph.nodes)
        for (const Value operand : node.inputs)
            if (operand) m_lastUser[operand.node] = node.id;

    const int64_t wanted = std::clamp<int64_t>(kMostBytes / peakBytes(), 1, kMostSamples);
    for (auto few = samples.nextFew(graph); !few.empty(); few = samples.nextFew(graph)) {
        for (const Sample& sample : few) {
            Run& run = m_runs.emplace_back();
            for (size_t i = 0; i < graph.inputs.size(); ++i)
                store(run, graph.node(graph.inputs[i]), {sample.inputs[i]}, {sample.inputs[i]});
            if (sampleCount() == wanted) return;
        }
    }
}

/// Of one sample, while it waits before a layer.
int64_t LayerSweep::peakBytes() const {
    std::vector<int64_t> freedAt(m_graph.nodes.size());
    int64_t live = 0, peak = 1;
    for (const Node& node : m_graph.nodes) {
        if (node.op->has(Weighted)) peak = std::max(peak, live);
        live -= freedAt[node.id];
        if (node.is(kConstant) || m_lastUser[node.id] < 0) continue;
        for (const Value result : node.results()) {
            const Type& type = m_graph.type(result);
            const QuantPtr quant = m_annotations.resultQuant(result);
            const int64_t bytes = type.byteCount() + type.count() * sizeOf(quant ? quant->dtype : type.dtype);
            live += bytes;
            freedAt[m_lastUser[node.id]] += bytes;
        }
    }
    return peak;
}

Tensor LayerSweep::exactOperand(const Run& run, Value value) const {
    if (!value) return {};
    const Node& producer = m_graph.producer(value);
    return producer.is(kConstant) ? producer.attrs.tensor("value") : run.exact.at(value.node)[value.index];
}

Tensor LayerSweep::roundedOperand(const Run& run, const Node& node, size_t operand) const {
    const Value value = node.input(operand);
    if (!value) return {};
    const DType dtype = m_graph.type(value).dtype;
    const bool isConstant = m_graph.producer(value).is(kConstant);
    Tensor real = isConstant ? exactOperand(run, value) : run.rounded.at(value.node)[value.index];
    const QuantPtr stored = m_annotations.resultQuant(value);
    if (stored) real = kernels::dequantize(real, *stored).to(dtype);

    const int group = m_annotations.plans[node.id].operands[operand];
    if (group == kNoGroup || m_annotations.groups[group].quant == stored) return real;
    const Quant& wanted = *m_annotations.groups[group].quant;
    return kernels::dequantize(kernels::quantize(real, wanted), wanted).to(dtype);
}

void LayerSweep::store(Run& run, const Node& node, Tensors exact, Tensors rounded) const {
    if (m_lastUser[node.id] < 0) return;
    for (const Value result : node.results())
        if (const QuantPtr quant = m_annotations.resultQuant(result))
            rounded[result.index] = kernels::quantize(rounded[result.index], *quant);
    run.exact[node.id] = std::move(exact);
    run.rounded[node.id] = std::move(rounded);
}

void LayerSweep::step(Run& run, const Node& node) const {
    Tensors exact, rounded;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
        exact.push_back(exactOperand(run, node.inputs[i]));
        rounded.push_back(roundedOperand(run, node, i));
    }
    if (const auto fitted = m_fitted.find(node.id); fitted != m_fitted.end()) {
        const auto at = edge::weightedOperands(node);
        rounded[at.weight] = fitted->second.weight;
        if (fitted->second.bias) {
            rounded.resize(3);
            rounded[at.bias] = fitted->second.bias;
        }
    }
    for (const Value operand : node.inputs) {
        if (!operand || m_lastUser[operand.node] != node.id) continue;
        run.exact.erase(operand.node);
        run.rounded.erase(operand.node);
    }
    const Tensors results = evaluate(node, exact);
    const Type& type = node.type();
    const bool mayWeighKeys = (node.is(edge::kSoftmax) || node.is(edge::kExp)) && type.dtype == DType::F32 &&
                              type.rank() >= 3 && type.size(-1) == type.size(-2) && type.count() > 0;
    if (mayWeighKeys && run.attended.empty()) run.attended = attendedKeys(results.front());
    store(run, node, results, evaluate(node, rounded));
}

void LayerSweep::advanceTo(const Node& layer, const Job& job, const Look& look) {
    const size_t input = edge::weightedOperands(layer).input;
    parallelFor(sampleCount(), [&](int64_t sample) {
        job.checkCancelled();
        Run& run = m_runs[sample];
        for (NodeId id = m_next; id < layer.id; ++id)
            if (const Node& node = m_graph.node(id); !node.is(kInput) && !node.is(kConstant)) step(run, node);
        look(sample, exactOperand(run, layer.input(input)), roundedOperand(run, layer, input), run.attended);
    });
    m_next = layer.id;
}

} // namespace dg::cures
