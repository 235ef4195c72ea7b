#include "engine/pipeline/stages.h"

#include "engine/cures/equalize_channels.h"
#include "engine/cures/rotate_streams.h"
#include "engine/ir/nodes_by_name.h"
#include "engine/partition/delegates.h"
#include "engine/passes/complete_clusters.h"
#include "engine/passes/passes.h"
#include "engine/pipeline/quantizing_stages.h"
#include "engine/simulate/interpreter.h"
#include "engine/support/text.h"

#include <algorithm>

namespace dg {
namespace {

void runImport(const ModelPtr& model, Step& step, const Job&) {
    step.state = {.model = model, .graph = model->graph, .warnings = model->warnings};
    step.outcome = counted(std::ranges::count_if(model->graph->nodes, isCompute), "op");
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
    step.warn(context.warnings);
    if (step.log.rewrites > 0) step.outcome = counted(step.log.rewrites, "rewrite");
}

void addPasses(Stages& stages, const Compilation& plan, Phase phase, const Passes& passes,
               Scope scope = Scope::Program) {
    for (const Pass& pass : passes) {
        PassParameters parameters{pass, scope};
        if (pass.readsSamples) parameters.samples = plan.calibrationSamples();
        stages.push_back({{.phase = phase, .name = pass.name, .summary = pass.summary, .optional = pass.optional},
                          {runPass, std::move(parameters)}});
    }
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
    // A model that was quantized in PyTorch keeps its scales.
    const bool bringsScales = plan.model && std::ranges::any_of(plan.model->graph->nodes, isQdq);

    Stages stages;
    addPasses(stages, plan, Phase::Prepare, flow.prepare);
    if (plan.cures.contains(ModelCure::RotateStreams)) addPasses(stages, plan, Phase::Cure, {cures::rotateStreams()});
    if (plan.cures.contains(ModelCure::EqualizeChannels)) {
        const cures::EqualizeSettings settings{.scheme = *flow.quantization,
                                               .scalesOutputs = !flow.quantizationSettings.integerIo};
        addPasses(stages, plan, Phase::Cure, {cures::equalizeChannels(settings)});
    }
    if (bringsScales) addPasses(stages, plan, Phase::Edge, {passes::completeClusters()});
    else if (flow.quantization) addQuantization(stages, plan);
    if (!bringsScales && flow.quantization && plan.model && !plan.model->state.empty())
        addPasses(stages, plan, Phase::Edge, {passes::quantizeState()});
    addPasses(stages, plan, Phase::Edge, flow.edge);
    addPartitioning(stages, plan);
    addPasses(stages, plan, Phase::Lower, flow.lower, Scope::EachPartition);
    addPasses(stages, plan, Phase::Lower, flow.borders);
    addPasses(stages, plan, Phase::Lower, flow.fit, Scope::EachPartition);
    if (flow.hasNpu()) stages.push_back(writingStage(flow.artifact));
    addPasses(stages, plan, Phase::Program, flow.program);
    if (flow.quantizationSettings.integerIo) stages.push_back(integerIoStage());
    return stages;
}

} // namespace dg
