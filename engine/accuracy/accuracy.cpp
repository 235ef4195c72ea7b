#include "engine/accuracy/accuracy.h"
#include "engine/accuracy/measurement.h"
#include "engine/ir/nodes_by_name.h"
#include "engine/kernels/movement.h"
#include "engine/ops/edge/edge.h"
#include "engine/simulate/carried_state.h"
#include "engine/support/text.h"

#include <algorithm>
#include <cmath>

namespace dg {
namespace {

constexpr size_t kMostClippedLayers = 5;

// Classes

Ints picksOf(const Tensor& scores, int64_t classes) {
    const Floats values = scores.doubles();
    Ints picks;
    for (auto row = values.begin(); row != values.end(); row += classes)
        picks.push_back(std::max_element(row, row + classes) - row);
    return picks;
}

void countPicks(const SampleOutputs& sample, int64_t classes, TopOne& counts) {
    const Ints inFloat = picksOf(sample.ofFloat.front(), classes), inQdq = picksOf(sample.ofQdq.front(), classes),
               inProgram = picksOf(sample.ofProgram.front(), classes);
    for (size_t i = 0; i < inFloat.size(); ++i) {
        ++counts.samples;
        counts.agreeing += inFloat[i] == inProgram[i] ? 1 : 0;
        if (sample.labels.size() != inFloat.size()) continue;
        const int64_t label = sample.labels[i];
        if (label >= classes) reject("its label is {}, but the model's classes are 0 to {}", label, classes - 1);
        ++counts.labelled;
        counts.rightInFloat += inFloat[i] == label ? 1 : 0;
        counts.rightInQdq += inQdq[i] == label ? 1 : 0;
        counts.rightInProgram += inProgram[i] == label ? 1 : 0;
    }
}

/// Labels overrule an estimate that missed a loss which they show beyond doubt.
void heedLabels(Accuracy& accuracy) {
    constexpr double kLargestLoss = 0.05;
    const TopOne& top = accuracy.topOne;
    if (accuracy.right.isNo() || top.labelled == 0) return;
    const auto labelled = static_cast<double>(top.labelled);
    const double loss = static_cast<double>(top.rightInFloat - top.rightInProgram) / labelled;
    const double error = std::sqrt(static_cast<double>(top.samples - top.agreeing)) / labelled;
    if (loss - error > kLargestLoss)
        accuracy.right = {Answer::Status::No, fmt::format("On {}, top-1 accuracy falls by {:.1f} points.",
                                                          counted(top.labelled, "labelled sample"), 100 * loss)};
}

// What needs no samples

void addWeightRanges(const Compilation& compilation, Accuracy& accuracy) {
    const Graph &prepared = *compilation.upTo(Phase::Cure).state.graph,
                &qdq = *compilation.upTo(Phase::Quantize).state.graph;
    const auto qdqNodes = nodesByName(qdq);
    for (const Node& node : prepared.nodes) {
        if (!node.op->has(Weighted)) continue;
        const auto at = edge::weightedOperands(node);
        const Node& weight = prepared.producer(node.input(at.weight));
        const LayerAccuracy* found = layerOf(accuracy, prepared, node);
        if (!found || !weight.is(kConstant) || weight.type().count() == 0) continue;
        LayerAccuracy& layer = accuracy.layers[found - accuracy.layers.data()];
        const Tensor all = weight.attrs.tensor("value").to(DType::F32);
        layer.weights.clear();
        for (int64_t channel = 0; channel < all.shape()[at.channelAxis]; ++channel) {
            const Tensor values = kernels::slice(all, at.channelAxis, channel, 1);
            const auto [lowest, highest] = std::ranges::minmax(values.values<float>());
            layer.weights.push_back({lowest, highest});
        }
        const Node* quantized = qdqNodes.contains(node.name) ? qdqNodes.at(node.name) : nullptr;
        layer.perChannelWeights =
            quantized && qdq.producer(quantized->input(at.weight)).is(edge::kDequantizePerChannel);
    }
}

/// An input that is clipped explains the layers after it, so those are then left out.
void addClipping(const Graph& model, Accuracy& accuracy) {
    std::vector<std::pair<double, Warning>> inputs, others;
    for (const LayerAccuracy& layer : accuracy.layers) {
        const bool isInput = std::ranges::any_of(
            model.inputs, [&](NodeId id) { return model.node(id).sourceTensor.origin == layer.origin; });
        const auto message = layer.quant ? clippingMessage(layer.clippedShare(), *layer.quant, isInput) : std::nullopt;
        if (!message) continue;
        auto& list = isInput ? inputs : others;
        list.push_back({-layer.clippedShare(), {Warning::Kind::Clipped, *message, layer.node, layer.origin}});
    }
    std::ranges::stable_sort(others, {}, [](const auto& entry) { return entry.first; });
    others.resize(std::min(others.size(), kMostClippedLayers));
    for (const auto& entry : inputs.empty() ? others : inputs) accuracy.warnings.push_back(entry.second);
}

double worstDbOf(const std::vector<ThreeWayError>& outputs) {
    double worst = kExactDb;
    for (const ThreeWayError& output : outputs) worst = std::min(worst, output.total.sqnrDb());
    return worst;
}

std::vector<ErrorSums> totalsOf(const std::vector<ThreeWayError>& outputs) {
    std::vector<ErrorSums> totals;
    for (const ThreeWayError& output : outputs) totals.push_back(output.total);
    return totals;
}

std::string sourceName(const DataSet& data, const Compilation& compilation) {
    if (data.path.empty()) return compilation.model->exampleInputs.empty() ? "noise" : "the example input";
    if (data.part == SamplePart::HeldOut) return "the held-out samples";
    return data.path == compilation.calibration ? "the calibration samples"
                                                : (data.path / "").parent_path().filename().string();
}

int64_t classesOf(const Graph& model) {
    return model.outputs.empty() ? 0 : classCountOf(model.type(model.outputs.front()));
}

/// Adds up what each sample showed.
class Tally {
public:
    Tally(Accuracy& accuracy, int64_t classes) : m_accuracy(accuracy), m_classes(classes) {}

    void add(const Measurement& found) {
        if (m_accuracy.samples == 0) m_accuracy.firstOutputs = found.returned;
        m_accuracy.detailedSamples += found.isDetailed ? 1 : 0;
        ++m_accuracy.samples;
        for (size_t i = 0; i < found.outputs.size(); ++i) m_accuracy.outputs[i].merge(found.outputs[i]);
        for (const auto& [origin, layer] : found.layers)
            if (const auto [sum, isFirst] = m_layers.try_emplace(origin, layer); !isFirst) sum->second.merge(layer);
        if (m_classes > 0) within(found.values.name, [&] { countPicks(found.values, m_classes, m_accuracy.topOne); });
        if (const double db = worstDbOf(found.outputs); db < m_worstDb) {
            m_worstDb = db;
            m_accuracy.worst = found.values;
        }
    }

    void finish() {
        for (auto& [origin, layer] : m_layers) m_accuracy.layers.push_back(std::move(layer));
    }

private:
    Accuracy& m_accuracy;
    int64_t m_classes;
    std::map<OriginId, LayerAccuracy> m_layers;
    double m_worstDb = INFINITY;
};

void addDataWarnings(const SampleStream& stream, const Graph& model, Accuracy& accuracy) {
    Warnings warnings = stream.warnings();
    const int64_t classes = classesOf(model);
    if (classes > 0 && !foldersAreClasses(stream, model))
        warnings.push_back({Warning::Kind::Data, fmt::format("The subfolders are not used as labels: there are {}, and "
                                                             "the model has {} classes. Name each by its class number.",
                                                             stream.classes().size(), classes)});
    if (classes == 0 && !accuracy.worst.labels.empty())
        warnings.push_back(
            {Warning::Kind::Data, "The labels are not used: the first output is not a row of class scores."});
    for (const Warning& warning : warnings)
        if (std::ranges::count(accuracy.warnings, warning.message, &Warning::message) == 0)
            accuracy.warnings.push_back(warning);
}

} // namespace

void ThreeWayError::merge(const ThreeWayError& other) {
    total.merge(other.total);
    quantization.merge(other.quantization);
    lowering.merge(other.lowering);
}

void LayerAccuracy::widenFloatRange(std::optional<Range> more) {
    if (!more) return;
    floatRange = floatRange ? Range{std::min(floatRange->min, more->min), std::max(floatRange->max, more->max)} : *more;
}

void LayerAccuracy::merge(const LayerAccuracy& other) {
    ThreeWayError::merge(other);
    own.merge(other.own);
    count += other.count;
    clipped += other.clipped;
    widenFloatRange(other.floatRange);
    floatValues.merge(other.floatValues);
    programValues.merge(other.programValues);
}

double Accuracy::worstOutputDb() const { return worstDbOf(outputs); }

const LayerAccuracy* Accuracy::layer(OriginId origin) const {
    const auto found = std::ranges::lower_bound(layers, origin, {}, &LayerAccuracy::origin);
    return found != layers.end() && found->origin == origin ? &*found : nullptr;
}

const LayerAccuracy* layerOf(const Accuracy& accuracy, const Graph& graph, const Node& node) {
    if (const LayerAccuracy* own = accuracy.layer(node.sourceTensor.origin)) return own;
    for (const OriginId origin : node.origins)
        if (const LayerAccuracy* merged = accuracy.layer(origin)) return merged;
    const auto readsIt = [&](const Node& later) { return later.input(0).node == node.id; };
    const auto user = std::find_if(graph.nodes.begin() + node.id, graph.nodes.end(), readsIt);
    const bool isFused =
        user != graph.nodes.end() && (user->op->has(Clamps) || isQdq(*user) || user->is(edge::kBatchNorm));
    return isFused ? layerOf(accuracy, graph, *user) : nullptr;
}

Accuracy evaluate(const Compilation& compilation, const DataSet& data, const Job& job, const AccuracyGoal& goal,
                  const std::function<void(const Tensors&)>& onOutputs) {
    const Graph& model = *compilation.model->graph;
    RightnessCheck check(compilation, goal);
    SampleStream stream(*compilation.model, data);
    const bool usesFolders = foldersAreClasses(stream, model);
    Accuracy accuracy{.source = sourceName(data, compilation), .warnings = warningsAboutScales(compilation)};
    if (usesFolders) accuracy.classes = stream.classes();
    accuracy.outputs.resize(model.outputs.size());

    SampleMeter meter(compilation);
    const bool isStateful = hasState(model);
    Tally tally(accuracy, classesOf(model));
    while (true) {
        job.report("Evaluating", stream.progress());
        const std::vector<Sample> samples =
            stream.nextFew(*compilation.upTo(Phase::Prepare).state.graph, /*perThread=*/6);
        if (samples.empty()) break;
        std::vector<Measurement> measured(samples.size());
        forEachCall(isStateful, std::ssize(samples), [&](int64_t i) {
            measured[i] = within(samples[i].name, [&] { return meter.measure(samples[i], accuracy.samples + i, job); });
        });
        for (size_t sample = 0; sample < samples.size(); ++sample) {
            Measurement& found = measured[sample];
            if (!usesFolders) found.values.labels.clear();
            tally.add(found);
            if (isStateful) accuracy.drift.add(totalsOf(found.outputs));
            if (onOutputs) onOutputs(found.returned);
            check.add(samples[sample].inputs, found.values.ofFloat, found.values.ofProgram, found.values.labels);
        }
    }
    if (accuracy.samples == 0) reject("there are too few samples to hold any out");
    tally.finish();

    // One call reads nothing that another has stored.
    accuracy.right = isStateful && accuracy.samples == 1 ? checkRightness(compilation, goal, job) : check.answer(job);
    if (!goal.isSet()) heedLabels(accuracy);
    addWeightRanges(compilation, accuracy);
    addClipping(model, accuracy);
    addDataWarnings(stream, model, accuracy);
    return accuracy;
}

} // namespace dg
