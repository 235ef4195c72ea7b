#include "engine/pipeline/stages.h"

#include "engine/ir/nodes_by_name.h"
#include "engine/partition/delegates.h"
#include "engine/passes/complete_clusters.h"
#include "engine/pipeline/cures.h"
#include "engine/quantize/insert_qdq.h"
#include "engine/simulate/interpreter.h"
#include "engine/support/text.h"

#include <algorithm>

namespace dg {
namespace {

using Stages = std::vector<Stage>;

template <class T> std::shared_ptr<const T> shared(T value) { return std::make_shared<const T>(std::move(value)); }

void addWarnings(Step& step, const Warnings& warnings) {
    Warnings& all = step.state.warnings;
    for (const Warning& warning : warnings)
        if (std::ranges::count(all, warning) == 0) all.push_back(warning);
}

void runImport(const ModelPtr& model, Step& step, const Job&) {
    step.state = {.model = model, .graph = model->graph, .warnings = model->warnings};
    step.outcome = counted(std::ranges::count_if(model->graph->nodes, isCompute), "op");
}

SampleSource calibrationSamplesOf(const Compilation& plan) {
    return {plan.model, plan.calibration, plan.recipe.images, plan.calibrationStamp};
}

// Passes

enum class Scope { Program, EachPartition };

struct PassParameters {
    Pass pass;
    Scope scope;
    std::optional<SampleSource> samples = std::nullopt;

    bool operator==(const PassParameters&) const = default;
};

void runPass(const PassParameters& parameters, Step& step, const Job& job) {
    PassContext context(job, parameters.samples ? &*parameters.samples : nullptr);
    const auto runOnBody = [&](const GraphPtr& body, int) { return parameters.pass.run(body, context); };
    GraphPtr& graph = step.state.graph;
    graph = parameters.scope == Scope::EachPartition ? transformBodies(graph, runOnBody)
                                                     : parameters.pass.run(graph, context);
    step.log = std::move(context.log);
    addWarnings(step, context.warnings);
    if (step.log.rewrites > 0) step.outcome = counted(step.log.rewrites, "rewrite");
}

void addPasses(Stages& stages, const Compilation& plan, Phase phase, const Passes& passes,
               Scope scope = Scope::Program) {
    for (const Pass& pass : passes) {
        PassParameters parameters{pass, scope};
        if (pass.readsSamples) parameters.samples = calibrationSamplesOf(plan);
        stages.push_back({{.phase = phase, .name = pass.name, .summary = pass.summary, .optional = pass.optional},
                          {runPass, std::move(parameters)}});
    }
}

// Quantization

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
    if (const Node* opaque = firstOpaque(*state.graph)) {
        state.statistics = shared(Statistics{});
        warn(fmt::format("The ranges are placeholders, because {} ({}) cannot be run. The partitions are right, "
                         "but nothing can be exported or simulated.",
                         opaque->name, opaque->opName()));
        step.outcome = "placeholders";
        return;
    }
    const Path& path = parameters.samples.path;
    if (parameters.liesBesideModel)
        warn(fmt::format("Calibrated on {}, which lies beside the model.", path.filename().string()));
    if (path.empty())
        warn(fmt::format("Calibrated on {}. Give real samples before you trust the accuracy.",
                         state.model->exampleInputs.empty() ? "noise, as the model has no example input"
                                                            : "the model's one example input"));

    PassContext context(job, &parameters.samples);
    state.statistics = shared(context.statisticsOf(*state.graph));
    addWarnings(step, context.warnings);
    if (!path.empty() && state.statistics->samples == 1)
        warn(fmt::format("Calibrated on one sample, from {}. Give more before you trust the accuracy.", path.string()));
    step.outcome = counted(state.statistics->samples, "sample");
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
    state.annotations = shared(annotate(graph, scheme, *state.statistics, observer, curesFor(graph, cures)));
    addWarnings(step, idleCures(graph, *state.annotations, scheme, cures));
    step.outcome = counted(state.annotations->groups.size(), "scale");
}

void runQuantizeWeights(const Encoding& encoding, Step& step, const Job&) {
    State& state = step.state;
    state.weights = shared(quantizeWeights(*state.graph, *state.annotations, encoding));
    if (state.weights->empty()) return;
    const Quant& first = *state.weights->begin()->second.weight.quant;
    step.outcome = fmt::format("{} in {} bits", state.weights->size(), first.bits());
}

void runInsertQdq(Step& step, const Job&) {
    State& state = step.state;
    state.graph = share(insertQdq(*state.graph, *state.annotations, *state.weights));
    state.annotations = nullptr;
    state.weights = nullptr;
    step.outcome = fmt::format("+{} Q/DQ", std::ranges::count_if(state.graph->nodes, isQdq));
}

void addQuantization(Stages& stages, const Compilation& plan, const std::vector<CureEntry>& cures) {
    const QuantScheme& scheme = *plan.flow.quantization;
    stages.push_back(
        {{Phase::Calibrate, StepKind::Calibrate, "calibrate",
          "Runs the float model on the calibration samples, and records a histogram of every activation. Scales are "
          "chosen from these."},
         {runCalibrate, CalibrateParameters{calibrationSamplesOf(plan), plan.calibration != plan.recipe.calibration}}});
    stages.push_back({{Phase::Quantize, StepKind::Annotate, "annotate",
                       "Decides which tensors become integers, which of them share a scale, and what each scale is. An "
                       "op that no pattern of the target covers stays in float."},
                      {runAnnotate, AnnotateParameters{scheme, plan.flow.quantizationSettings.observer, cures}}});
    stages.push_back({{Phase::Quantize, StepKind::Other, "quantize-weights",
                       "Chooses a scale for each layer's weights, or for each of its channels, and rounds them to "
                       "integers. A bias gets the scale of its layer's sums."},
                      {runQuantizeWeights, scheme.weights}});
    stages.push_back(
        {{Phase::Quantize, StepKind::Other, "insert-qdq",
          "Puts a quantize node (Q) after each quantized tensor and a dequantize node (DQ) before each use, and puts "
          "the integer weights in place. The ops still compute in float, on values that integers can hold."},
         runInsertQdq});
}

// Partitioning

void runFindClusters(Step& step, const Job&) {
    step.state.analyzed = std::make_shared<const AnalyzedGraph>(step.state.graph);
    step.outcome = counted(step.state.analyzed->clusters.all().size(), "cluster");
}

struct PlacementParameters {
    BoundFunction<RuleBook()> ruleBook;
    Pins pins;
    /// The warning for when no op is delegated; empty for a target with no NPU.
    std::string whenNothingFits = {};

    bool operator==(const PlacementParameters&) const = default;
};

void runCheckOps(const PlacementParameters& parameters, Step& step, const Job&) {
    step.state.partitioning = shared(checkOps(step.state.analyzed, parameters.ruleBook(), parameters.pins));
    const Partitioning& verdicts = *step.state.partitioning;
    const auto isRefused = [&](const Node& node) { return isCompute(node) && !verdicts.accepted(node); };
    step.outcome = fmt::format("{} refused", std::ranges::count_if(verdicts.graph().nodes, isRefused));
}

void runPartition(const PlacementParameters& parameters, Step& step, const Job&) {
    State& state = step.state;
    state.partitioning = shared(partition(*state.partitioning, parameters.ruleBook(), parameters.pins));
    state.warnings.insert(state.warnings.end(), state.partitioning->warnings.begin(),
                          state.partitioning->warnings.end());
    step.outcome = counted(state.partitioning->partitions.size(), "partition");
    if (state.partitioning->partitions.empty() && !parameters.whenNothingFits.empty())
        state.warnings.push_back({Warning::Kind::NothingDelegated, parameters.whenNothingFits});
}

void runExtractPartitions(Step& step, const Job&) {
    step.state.graph = share(extractDelegates(*step.state.partitioning));
    step.outcome = counted(step.state.partitioning->partitions.size(), "delegate");
}

void addPartitioning(Stages& stages, const Compilation& plan) {
    const PlacementParameters checking{plan.flow.ruleBook, {.cpu = plan.recipe.cpu, .forced = plan.recipe.forced}};
    PlacementParameters grouping{plan.flow.ruleBook, {.dropped = plan.recipe.dropped}};
    if (plan.flow.hasNpu())
        grouping.whenNothingFits =
            "Nothing was delegated: the whole model runs on the CPU. " + plan.flow.whyNothingFits;

    stages.push_back({{Phase::Partition, StepKind::Other, "find-clusters",
                       "Finds each op with the DQ nodes before it and the Q after it, which an NPU runs as one integer "
                       "op. Also infers which ops would run channels-last (NHWC)."},
                      runFindClusters});
    stages.push_back({{Phase::Partition, StepKind::CheckOps, "check-ops",
                       "Checks each op against your pins, against what the target's IR can state, and against the "
                       "hardware's limits. An op keeps every rule that it broke."},
                      {runCheckOps, checking}});
    stages.push_back({{Phase::Partition, StepKind::Partition, std::string(kPartitionStep),
                       "Groups the accepted ops into as few partitions as possible, such that none waits for its own "
                       "result. An op that is not worth the partition it would get goes back to the CPU."},
                      {runPartition, grouping}});
    stages.push_back(
        {{Phase::Lower, StepKind::Other, "extract-partitions",
          "Cuts each partition out as a graph of its own. The program calls it as a delegate, between its CPU ops."},
         runExtractPartitions});
}

// Artifacts

/// The file keeps names and nothing else of where its nodes came from.
Graph withProvenanceOf(const Graph& written, Graph read) {
    const auto byName = nodesByName(written);
    read.origins = written.origins;
    for (Node& node : read.nodes) {
        const auto found = byName.find(node.name);
        node.origins = found == byName.end() ? std::vector<OriginId>() : found->second->origins;
        if (found != byName.end()) node.sourceTensor = found->second->sourceTensor;
    }
    return read;
}

void runWriteArtifacts(const ArtifactFormat& format, Step& step, const Job&) {
    std::vector<Artifact> artifacts;
    int64_t size = 0;
    step.state.graph = transformBodies(step.state.graph, [&](const GraphPtr& body, int partition) {
        artifacts.push_back({fmt::format("partition_{}.{}", partition, format.extension), format.write(*body)});
        size += std::ssize(artifacts.back().bytes);
        return checkOwnWork([&] {
            Graph read = format.read(artifacts.back().bytes);
            requireRunnable(read);
            return share(withProvenanceOf(*body, std::move(read)));
        });
    });
    step.state.artifacts = shared(std::move(artifacts));
    if (size > 0) step.outcome = byteSize(size);
}

Stage writingStage(const ArtifactFormat& format) {
    return {{Phase::Lower, StepKind::Other, "write-" + format.extension,
             fmt::format("Writes each partition as a {} file, and reads it back. What is shown from here on, and what "
                         "is simulated, comes from those bytes.",
                         format.name)},
            {runWriteArtifacts, format}};
}

void runIntegerIo(Step& step, const Job&) {
    std::tie(step.state.graph, step.state.boundary) = passes::useIntegerBoundary(step.state.graph, step.log);
    step.outcome = counted(step.log.rewrites, "tensor");
    for (const NearMiss& miss : step.log.nearMisses)
        step.state.warnings.push_back(
            {Warning::Kind::IntegerIo, fmt::format("{} stays in float: {}.", miss.node, miss.reason), miss.node});
}

Stage integerIoStage() {
    return {{Phase::Program, StepKind::Other, "integer-io",
             "Removes the Q after each input and the DQ before each output. The firmware then passes codes, at the "
             "scales given in the report."},
            runIntegerIo};
}

} // namespace

Stage importStage(const ModelPtr& model) {
    return {{.name = "import", .summary = fmt::format("The graph as it is stored in the file ({}).", model->format)},
            {runImport, model}};
}

std::vector<Stage> stagesOf(const Compilation& plan) {
    const Flow& flow = plan.flow;
    const std::vector<CureEntry> cures(plan.recipe.cures.begin(), plan.recipe.cures.end());
    // A model that was quantized in PyTorch keeps its scales.
    const bool bringsScales = plan.model && std::ranges::any_of(plan.model->graph->nodes, isQdq);

    Stages stages;
    addPasses(stages, plan, Phase::Prepare, flow.prepare);
    if (bringsScales) addPasses(stages, plan, Phase::Edge, {passes::completeClusters()});
    else if (flow.quantization) addQuantization(stages, plan, cures);
    addPasses(stages, plan, Phase::Edge, flow.edge);
    addPartitioning(stages, plan);
    addPasses(stages, plan, Phase::Lower, flow.lower, Scope::EachPartition);
    addPasses(stages, plan, Phase::Lower, flow.borders);
    if (flow.hasNpu()) stages.push_back(writingStage(flow.artifact));
    addPasses(stages, plan, Phase::Program, flow.program);
    if (flow.quantizationSettings.integerIo) stages.push_back(integerIoStage());
    return stages;
}

} // namespace dg
