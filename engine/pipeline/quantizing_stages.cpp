#include "engine/pipeline/quantizing_stages.h"

#include "engine/cures/fit_layers.h"
#include "engine/quantize/insert_qdq.h"
#include "engine/simulate/interpreter.h"
#include "engine/support/text.h"

#include <algorithm>

namespace dg {
namespace {

void runTrimRanges(Step& step, const Job&) {
    step.state.keptRanges = shared(keptRangesOf(*step.state.graph));
    step.log.rewrites = static_cast<int>(step.state.keptRanges->size());
    step.outcome = counted(step.state.keptRanges->size(), "bound");
}

Stage trimmingStage() {
    return {{.phase = Phase::Cure,
             .name = nameOf(ModelCure::TrimRanges),
             .summary =
                 "Spends no codes on values that the next op discards, such as those below -3 before a hardswish, and "
                 "has each range chosen by its least error.",
             .optional = true},
            runTrimRanges};
}

/// An observer that the user has set stays.
Observer observerAt(const State& state, const Observer& set) {
    return state.keptRanges && set == Observer() ? Observer{Observer::Kind::LeastError} : set;
}

struct CalibrateParameters {
    SampleSource samples;
    /// The recipe names none, and these were found.
    bool liesBesideModel;

    bool operator==(const CalibrateParameters&) const = default;
};

void runCalibrate(const CalibrateParameters& parameters, Step& step, const Job& job) {
    State& state = step.state;
    const auto warn = [&](const std::string& message) {
        state.warnings.push_back({Warning::Kind::Calibration, message});
    };
    if (const Node* opaque = firstOpaque(*state.graph))
        warn(fmt::format("{} ({}) cannot be {}. The partitions are right, but only a part that is cut off before or "
                         "after it can be exported or simulated.",
                         opaque->name, opaque->opName(),
                         opaque->attrs.has("runs_as") ? "compiled" : "run, so the ranges after it are placeholders"));
    const Path& path = parameters.samples.path;
    if (parameters.liesBesideModel)
        warn(fmt::format("Calibrated on {}, which lies beside the model.", path.filename().string()));
    if (path.empty())
        warn(fmt::format("Calibrated on {}. Give real samples before you trust the accuracy.",
                         state.model->exampleInputs.empty() ? "noise, as the model has no example input"
                                                            : "the model's one example input"));

    SampleStream samples = parameters.samples.open();
    state.statistics =
        shared(calibrate(*state.graph, samples, job, state.keptRanges ? *state.keptRanges : KeptRanges()));
    step.warn(samples.warnings());
    if (!path.empty() && state.statistics->samples == 1)
        warn(fmt::format("Calibrated on one sample, from {}. Give more before you trust the accuracy.", path.string()));
    step.outcome = counted(state.statistics->samples, "sample");
}

WeightEncodings weightEncodingsOf(const Compilation& plan) {
    const QuantScheme& scheme = *plan.flow.quantization;
    return {scheme.weights, RecipeCures(plan.recipe.cures).narrowsWeights() ? scheme.narrowWeights : std::nullopt};
}

struct FitParameters {
    SampleSource samples;
    QuantScheme scheme;
    WeightEncodings weights;
    Observer observer;
    cures::Fitting fitting;

    bool operator==(const FitParameters&) const = default;
};

/// It comes before the cures of single layers, so that trying those does not repeat it.
void runFit(const FitParameters& parameters, Step& step, const Job& job) {
    const auto& [source, scheme, weights, observer, fitting] = parameters;
    State& state = step.state;
    if (state.statistics->isPartial) return;
    if (state.fitted) return step.log.nearMisses.push_back({"", "round-weights has fitted the biases too"});
    const Annotations annotations = annotate(*state.graph, scheme, *state.statistics, observerAt(state, observer));
    SampleStream samples = source.open(/*spread=*/true);
    state.fitted = shared(cures::fitLayers(*state.graph, annotations, weights, fitting, samples, step.log, job));
    step.outcome = counted(step.log.rewrites, "layer");
}

Stage fittingStage(const Compilation& plan, ModelCure cure, cures::Fitting fitting, std::string summary) {
    return {{.phase = Phase::Quantize, .name = nameOf(cure), .summary = std::move(summary), .optional = true},
            {runFit, FitParameters{plan.calibrationSamples(), *plan.flow.quantization, weightEncodingsOf(plan),
                                   plan.flow.quantizationSettings.observer, fitting}}};
}

void addFitting(Stages& stages, const Compilation& plan) {
    if (plan.cures.contains(ModelCure::RoundWeights))
        stages.push_back(
            fittingStage(plan, ModelCure::RoundWeights, cures::Fitting::WeightsAndBiases,
                         "Rounds each layer's weights so that they make up for each other's errors, and for those of "
                         "the layers before it, on the calibration samples. Its bias takes up the rest."));
    if (plan.cures.contains(ModelCure::CorrectBiases))
        stages.push_back(
            fittingStage(plan, ModelCure::CorrectBiases, cures::Fitting::Biases,
                         "Moves each layer's bias by the mean error of its result on the calibration samples, with "
                         "all the layers before it quantized."));
}

struct AnnotateParameters {
    QuantScheme scheme;
    Observer observer;
    std::vector<CureEntry> cures;

    bool operator==(const AnnotateParameters&) const = default;
};

void runAnnotate(const AnnotateParameters& parameters, Step& step, const Job&) {
    const auto& [scheme, observer, cures] = parameters;
    State& state = step.state;
    const Graph& graph = *state.graph;
    state.annotations =
        shared(annotate(graph, scheme, *state.statistics, observerAt(state, observer), curesFor(graph, cures)));
    step.warn(idleCures(graph, *state.annotations, scheme, cures));
    step.outcome = counted(state.annotations->groups.size(), "scale");
}

void runQuantizeWeights(const WeightEncodings& encodings, Step& step, const Job&) {
    State& state = step.state;
    state.weights = shared(
        quantizeWeights(*state.graph, *state.annotations, encodings, state.fitted ? *state.fitted : FittedLayers()));
    std::map<int, size_t, std::greater<>> layersByBits;
    for (const auto& [id, layer] : *state.weights) ++layersByBits[layer.weight.quant->bits()];
    step.outcome = join(layersByBits, ", ",
                        [](const auto& count) { return fmt::format("{} in {} bits", count.second, count.first); });
}

void runInsertQdq(Step& step, const Job&) {
    State& state = step.state;
    state.graph = share(insertQdq(*state.graph, *state.annotations, *state.weights));
    state.fitted = nullptr;
    state.annotations = nullptr;
    state.weights = nullptr;
    step.outcome = fmt::format("+{} Q/DQ", std::ranges::count_if(state.graph->nodes, isQdq));
}

} // namespace

void addQuantization(Stages& stages, const Compilation& plan) {
    const QuantScheme& scheme = *plan.flow.quantization;
    if (plan.cures.contains(ModelCure::TrimRanges)) stages.push_back(trimmingStage());
    stages.push_back(
        {{Phase::Calibrate, StepKind::Calibrate, "calibrate",
          "Runs the float model on the calibration samples, and records a histogram of every activation. Scales are "
          "chosen from these."},
         {runCalibrate, CalibrateParameters{plan.calibrationSamples(), plan.calibration != plan.recipe.calibration}}});
    addFitting(stages, plan);
    stages.push_back({{Phase::Quantize, StepKind::Annotate, "annotate",
                       "Decides which tensors become integers, which of them share a scale, and what each scale is. An "
                       "op that no pattern of the target covers stays in float."},
                      {runAnnotate, AnnotateParameters{scheme, plan.flow.quantizationSettings.observer,
                                                       RecipeCures(plan.recipe.cures).ofLayers}}});
    stages.push_back({{Phase::Quantize, StepKind::Other, "quantize-weights",
                       "Chooses a scale for each layer's weights, or for each of its channels, and rounds them to "
                       "integers. A bias gets the scale of its layer's sums."},
                      {runQuantizeWeights, weightEncodingsOf(plan)}});
    stages.push_back(
        {{Phase::Quantize, StepKind::Other, "insert-qdq",
          "Puts a quantize node (Q) after each quantized tensor and a dequantize node (DQ) before each use, and puts "
          "the integer weights in place. The ops still compute in float, on values that integers can hold."},
         runInsertQdq});
}

} // namespace dg
