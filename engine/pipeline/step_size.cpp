#include "engine/pipeline/step_size.h"

#include "engine/support/flat_tables.h"

namespace dg {
namespace {

/// With what each holds on the heap. The first also bounds the number of steps that a budget allows.
constexpr int64_t kStepBytes = 32'000, kNodeBytes = 500, kVerdictBytes = 100;
constexpr int64_t kHistogramBytes = sizeof(Histogram) + Histogram::kBins * sizeof(float);

/// Adds up graphs and tensors, and counts each only once.
class SizeCounter {
public:
    void add(const State& state) {
        add(state.graph);
        if (state.fitted)
            for (const auto& [id, layer] : *state.fitted) {
                add(layer.weight);
                if (layer.narrow) add(layer.narrow->weight);
            }
        if (!state.weights) return;
        for (const auto& [id, layer] : *state.weights) {
            add(layer.weight.codes);
            add(layer.bias.codes);
        }
    }

    int64_t bytes = 0;

private:
    void add(const GraphPtr& graph) {
        if (!m_counted.insert(graph.get()).second) return;
        bytes += kNodeBytes * std::ssize(graph->nodes);
        for (const Node& node : graph->nodes) {
            if (node.is(kConstant)) add(node.attrs.tensor("value"));
            if (node.is(kDelegate)) add(node.attrs.graph("body"));
        }
    }

    /// Twice, since a weight that has been run keeps a copy in its kernel's layout.
    void add(const Tensor& tensor) {
        if (tensor && m_counted.insert(tensor.storageId()).second) bytes += 2 * tensor.type().byteCount();
    }

    FlatSet<const void*> m_counted;
};

int64_t graphBytesAdded(const State& state, const State& before) {
    if (state.graph == before.graph && state.weights == before.weights && state.fitted == before.fitted) return 0;
    SizeCounter counter;
    if (before.graph) counter.add(before);
    counter.bytes = 0;
    counter.add(state);
    return counter.bytes;
}

} // namespace

int64_t bytesAddedBy(const Step& step, const Step* before) {
    const State& state = step.state;
    // The module keeps a model at its stored shapes in any case.
    if (!before) return kStepBytes + (state.model->givenShapes.empty() ? 0 : graphBytesAdded(state, {}));

    const State& earlier = before->state;
    int64_t bytes = kStepBytes + graphBytesAdded(state, earlier);
    if (state.statistics != earlier.statistics) bytes += kHistogramBytes * std::ssize(state.statistics->histograms);
    if (state.annotations != earlier.annotations) bytes += kNodeBytes * std::ssize(state.graph->nodes);
    if (state.analyzed != earlier.analyzed || state.partitioning != earlier.partitioning)
        bytes += kVerdictBytes * std::ssize(state.graph->nodes);
    if (state.artifacts != earlier.artifacts)
        for (const Artifact& artifact : *state.artifacts) bytes += std::ssize(artifact.bytes);
    return bytes;
}

} // namespace dg
