#include "engine/report/accuracy_tables.h"
#include "engine/accuracy/trace.h"
#include "engine/support/text.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace dg {
namespace {

constexpr size_t kValuesShown = 10;
constexpr int kOverlayBins = 64;

std::string share(int64_t count, int64_t of) { return percent(static_cast<double>(count) / static_cast<double>(of)); }
std::string number(double value) { return fmt::format("{:.4g}", value); }
std::string gain(double db) { return std::fabs(db) < 0.05 ? "0.0 dB" : fmt::format("{:+.1f} dB", db); }

std::vector<std::string> cellsOf(const std::string& name, const ThreeWayError& error, const LayerAccuracy* layer,
                                 const std::string& module) {
    return {name,
            decibels(error.total.sqnrDb()),
            layer ? decibels(layer->own.sqnrDb()) : "",
            decibels(error.quantization.sqnrDb()),
            decibels(error.lowering.sqnrDb()),
            fmt::format("{:.4f}", error.total.cosine()),
            fmt::format("{:.3g}", error.total.largestError),
            layer && layer->quant ? percent(layer->clippedShare()) : "",
            module};
}

std::string costText(const Figures& without, const Figures& with) {
    const PlacementFigures &before = without.placement, &after = with.placement;
    std::vector<std::string> parts{costChangeText(without, with)};
    std::erase(parts, "");
    if (after.partitions != before.partitions)
        parts.push_back(fmt::format("{} → {}", counted(before.partitions, "partition"), after.partitions));
    if (after.cpuOps > before.cpuOps) parts.push_back("+" + counted(after.cpuOps - before.cpuOps, "CPU op"));
    return parts.empty() ? "none" : join(parts, " · ");
}

/// "in int8"
std::string formOfProgram(const Accuracy& accuracy) {
    const auto has = [&](DType dtype) {
        return std::ranges::any_of(
            accuracy.layers, [&](const LayerAccuracy& layer) { return layer.quant && layer.quant->dtype == dtype; });
    };
    if (has(DType::I8)) return "in int8";
    return has(DType::I16) ? "in 16x8" : "compiled";
}

std::string cureText(const CureTrial& trial) {
    return trial.entries.size() == 1
               ? trial.name
               : fmt::format("{}, with {}", trial.name, counted(trial.entries.size() - 1, "reader"));
}

} // namespace

std::string headlineOf(const Accuracy& accuracy) {
    const TopOne& top = accuracy.topOne;
    std::string text = fmt::format("{} on {}", decibels(accuracy.worstOutputDb()), accuracy.source);
    if (accuracy.samples > 1) text += fmt::format(" ({} samples)", accuracy.samples);
    if (top.labelled > 0)
        text += fmt::format(" · top-1 {} in float, {} {}", share(top.rightInFloat, top.labelled),
                            share(top.rightInProgram, top.labelled), formOfProgram(accuracy));
    if (top.samples > 1) text += fmt::format(" · {} agree", share(top.agreeing, top.samples));
    return text;
}

std::string headlineOf(const Sensitivity& sensitivity) {
    return fmt::format("Gains over {}, on {}", decibels(sensitivity.figures.accuracy->sqnrDb),
                       counted(sensitivity.figures.accuracy->samples, "sample"));
}

std::string headlineOf(const Bisection& bisection) {
    const StepEffect* culprit = bisection.culprit();
    if (!culprit) return "No step changes the result by more than its tolerance.";
    return fmt::format("{} is the first step to change the result by more than its tolerance{}.", culprit->step,
                       bisection.node.empty() ? "" : ", from " + bisection.node + " on");
}

Table layerTable(const Accuracy& accuracy, const Graph& model) {
    Table table{{"Tensor", "SQNR", "Own", "Q/DQ", "Lowering", "Cosine", "Max error", "Clipped", "Module"}};
    for (const ThreeWayError& output : accuracy.outputs)
        table.rows.push_back(cellsOf(fmt::format("output_{}", table.rows.size()), output, nullptr, ""));
    for (const LayerAccuracy& layer : accuracy.layers)
        table.rows.push_back(cellsOf(layer.node, layer, &layer, model.origin(layer.origin).module));
    return table;
}

Table outputTable(const Accuracy& accuracy) {
    const SampleOutputs& sample = accuracy.worst;
    Table table{{"Element", "Float", "Q/DQ", "Program", "Error", ""}};
    for (size_t output = 0; output < sample.ofFloat.size(); ++output) {
        const Floats inFloat = sample.ofFloat[output].doubles(), inQdq = sample.ofQdq[output].doubles(),
                     inProgram = sample.ofProgram[output].doubles();
        const bool scores = output == 0 && std::cmp_equal(accuracy.topOne.samples, accuracy.samples);
        const auto weight = [&](size_t i) {
            const double value = scores ? std::max(inFloat[i], inProgram[i]) : std::fabs(inFloat[i] - inProgram[i]);
            return std::isnan(value) ? INFINITY : value;
        };
        std::vector<size_t> order(inFloat.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, std::greater(), weight);
        for (const size_t i : std::span(order).first(std::min(order.size(), kValuesShown))) {
            std::vector<std::string> notes;
            if (scores && i < accuracy.classes.size()) notes.push_back(accuracy.classes[i]);
            if (scores && sample.labels == Ints{static_cast<int64_t>(i)}) notes.emplace_back("the label");
            table.rows.push_back({fmt::format("output_{}[{}]", output, i), number(inFloat[i]), number(inQdq[i]),
                                  number(inProgram[i]), number(inProgram[i] - inFloat[i]), join(notes, ", ")});
        }
    }
    return table;
}

Table warningTable(const Warnings& warnings) {
    Table table{{"Where", "Warning"}};
    for (const Warning& warning : warnings)
        table.rows.push_back({warning.node.empty() ? std::string(warning.kindName()) : warning.node, warning.message});
    return table;
}

Table sensitivityTable(const Sensitivity& sensitivity) {
    Table table{{"Layer", "Cure", "Gain", "Cost", "Other cures"}};
    for (const SensitiveLayer& layer : sensitivity.layers) {
        const CureTrial& offer = layer.offered();
        table.rows.push_back({layer.node, cureText(offer), gain(offer.gainDb),
                              costText(sensitivity.figures, offer.figures),
                              join(std::span(layer.trials).subspan(1), ", ",
                                   [](const CureTrial& trial) { return trial.name + " " + gain(trial.gainDb); })});
    }
    return table;
}

Table bisectionTable(const Bisection& bisection) {
    Table table{{"Step", "Against the step before", "Tolerance", "Against the float model"}};
    for (const StepEffect& effect : bisection.steps)
        table.rows.push_back({effect.step, decibels(effect.againstStepBeforeDb),
                              effect.toleranceDb ? decibels(*effect.toleranceDb) : "none",
                              decibels(effect.againstFloatDb)});
    return table;
}

DetailSection detailsOf(const LayerAccuracy& layer) {
    const Range seen = layer.floatRange.value_or(Range());
    DetailSection section{
        "Accuracy of " + layer.node,
        {{"SQNR", fmt::format("{}; {} alone", decibels(layer.total.sqnrDb()), decibels(layer.own.sqnrDb()))},
         {"in float", fmt::format("{:.4g} to {:.4g}", seen.min, seen.max)}}};
    if (layer.quant)
        section.rows.emplace_back("codes", fmt::format("{:.4g} to {:.4g}; {} clipped", rangeOf(*layer.quant).min,
                                                       rangeOf(*layer.quant).max, percent(layer.clippedShare())));
    if (layer.weights.empty()) return section;
    Floats reaches;
    for (const Range& channel : layer.weights) reaches.push_back(std::max(-channel.min, channel.max));
    const auto widest = std::ranges::max_element(reaches);
    section.rows.emplace_back("weights",
                              fmt::format("reach {:.3g} to {:.3g}, in channel {}{}", std::ranges::min(reaches), *widest,
                                          widest - reaches.begin(),
                                          layer.quant && !layer.perChannelWeights ? "; one scale for all" : ""));
    return section;
}

HistogramOverlay::HistogramOverlay(const LayerAccuracy& layer) : range(layer.floatValues.range()) {
    if (layer.quant) codes = rangeOf(*layer.quant);
    for (const Range& other : {layer.programValues.range(), codes.value_or(range)})
        range = {std::min(range.min, other.min), std::max(range.max, other.max)};
    inFloat = layer.floatValues.countsOver(range, kOverlayBins);
    inProgram = layer.programValues.countsOver(range, kOverlayBins);
}

std::string driftText(const Drift& drift) {
    if (drift.calls() < 2) return {};
    const Floats points = drift.decibels();
    return fmt::format("Over {} calls: {} at the start, {} at the end, and {} at worst.", drift.calls(),
                       decibels(points.front()), decibels(points.back()), decibels(std::ranges::min(points)));
}

} // namespace dg
