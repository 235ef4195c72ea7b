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
using Run = decltype(Stage::run);

template <class T> std::shared_ptr<const T> shared(T value) { return std::make_shared<const T>(std::move(value)); }

void add(Stages& stages, Phase phase, std::string_view name, std::string summary, Run run,
         std::string fingerprint = {}) {
    stages.push_back({{.phase = phase,
                       .name = std::string(name),
                       .summary = std::move(summary),
                       .fingerprint = std::move(fingerprint)},
                      std::move(run)});
}

void addPasses(Stages& stages, Phase phase, const Passes& passes, bool onPartitions = false) {
    for (const Pass& pass : passes) {
        add(stages, phase, pass.name, pass.summary, [&pass, onPartitions](Step& step, const Job&) {
            const auto onBody = [&](const GraphPtr& body, int) { return pass.run(body, step.log); };
            GraphPtr& graph = step.state.graph;
            graph = onPartitions ? transformBodies(graph, onBody) : pass.run(graph, step.log);
            if (step.log.rewrites > 0) step.outcome = counted(step.log.rewrites, "rewrite");
        });
        stages.back().step.optional = pass.optional;
    }
}

// Quantization

/// Changes when the samples do, so that cached ranges are not used for new data.
std::string sampleFingerprint(const Compilation& compilation) {
    const Recipe& recipe = compilation.recipe;
    if (compilation.calibration.empty()) return {};
    const std::string images =
        join(recipe.images, "", [](const auto& setting) { return setting.first + setting.second + "\n"; });
    return images + recipe.calibration.string() +
           join(SampleFiles(compilation.calibration).files, "\n", [](const Path& file) {
               std::error_code ignored;
               return fmt::format("{} {} {}", file.string(), std::filesystem::file_size(file, ignored),
                                  std::filesystem::last_write_time(file, ignored).time_since_epoch().count());
           });
}

void measureRanges(const Compilation& compilation, Step& step, const Job& job) {
    State& state = step.state;
    if (const Node* opaque = firstOpaque(*state.graph)) {
        state.statistics = shared(Statistics{});
        state.warnings.push_back(
            {Warning::Kind::Calibration,
             fmt::format("The ranges are placeholders, because {} ({}) cannot be run. The partitions are right, "
                         "but nothing can be exported or simulated.",
                         opaque->name, opaque->opName())});
        step.outcome = "placeholders";
        return;
    }
    const Model& model = *compilation.model;
    const Path& path = compilation.calibration;
    if (path != compilation.recipe.calibration)
        state.warnings.push_back(
            {Warning::Kind::Calibration,
             fmt::format("Calibrated on {}, which lies beside the model.", path.filename().string())});
    if (path.empty())
        state.warnings.push_back({Warning::Kind::Calibration,
                                  fmt::format("Calibrated on {}. Give real samples before you trust the accuracy.",
                                              model.exampleInputs.empty() ? "noise, as the model has no example input"
                                                                          : "the model's one example input")});
    SampleStream samples(model, {.path = path, .images = compilation.recipe.images});
    state.statistics = shared(calibrate(*state.graph, samples, job));
    std::ranges::copy(samples.warnings(), std::back_inserter(state.warnings));
    if (!path.empty() && state.statistics->samples == 1)
        state.warnings.push_back(
            {Warning::Kind::Calibration,
             fmt::format("Calibrated on one sample, from {}. Give more before you trust the accuracy.",
                         path.string())});
    step.outcome = counted(state.statistics->samples, "sample");
}

void addQuantization(Stages& stages, const Compilation& compilation, const Options& options) {
    const QuantScheme& scheme = *compilation.flow.quantization;
    const Observer observer = Observer::named(options.text("observer")).value_or(Observer());
    const std::vector<std::string>& cures = compilation.recipe.cures;
    add(
        stages, Phase::Calibrate, "calibrate",
        "Runs the float model on the calibration samples, and records a histogram of every activation. Scales are "
        "chosen from these.",
        [&](Step& step, const Job& job) { measureRanges(compilation, step, job); }, sampleFingerprint(compilation));
    add(
        stages, Phase::Quantize, "annotate",
        "Decides which tensors become integers, which of them share a scale, and what each scale is. An op that no "
        "pattern of the target covers stays in float.",
        [&scheme, &cures, observer](Step& step, const Job&) {
            State& state = step.state;
            const Graph& graph = *state.graph;
            state.annotations = shared(annotate(graph, scheme, *state.statistics, observer, curesFor(graph, cures)));
            std::ranges::copy(idleCures(graph, *state.annotations, scheme, cures), std::back_inserter(state.warnings));

            step.outcome = counted(state.annotations->groups.size(), "scale");
        },
        join(cures, "\n"));
    add(stages, Phase::Quantize, "insert-qdq",
        "Puts a quantize node (Q) after each of those tensors and a dequantize node (DQ) before each use, and stores "
        "weights as integers. The ops still compute in float, on values that integers can hold.",
        [&scheme](Step& step, const Job&) {
            State& state = step.state;
            state.graph = share(insertQdq(*state.graph, *std::exchange(state.annotations, nullptr), scheme));
            step.outcome = fmt::format("+{} Q/DQ", std::ranges::count_if(state.graph->nodes, isQdq));
        });
}

// Partitioning

void groupIntoPartitions(const Flow& flow, const Pins& pins, Step& step) {
    State& state = step.state;
    state.partitioning = shared(partition(*state.partitioning, flow.rules, pins));
    std::ranges::copy(state.partitioning->warnings, std::back_inserter(state.warnings));
    step.outcome = counted(state.partitioning->partitions.size(), "partition");
    if (state.partitioning->partitions.empty() && !flow.rules.ops.empty())
        state.warnings.push_back({Warning::Kind::NothingDelegated,
                                  "Nothing was delegated: the whole model runs on the CPU. " + flow.whyNothingFits});
}

void addPartitioning(Stages& stages, const Compilation& compilation) {
    const RuleBook& rules = compilation.flow.rules;
    const Pins pins{compilation.recipe.cpu, compilation.recipe.forced, compilation.recipe.dropped};
    add(stages, Phase::Partition, "find-clusters",
        "Finds each op with the DQ nodes before it and the Q after it, which an NPU runs as one integer op. Also "
        "infers which ops would run channels-last (NHWC).",
        [](Step& step, const Job&) {
            step.state.analyzed = std::make_shared<const AnalyzedGraph>(step.state.graph);
            step.outcome = counted(step.state.analyzed->clusters.all().size(), "cluster");
        });
    add(
        stages, Phase::Partition, "check-ops",
        "Checks each op against your pins, against what the target's IR can state, and against the hardware's limits. "
        "An op keeps every rule that it broke.",
        [&, pins](Step& step, const Job&) {
            const Partitioning& verdicts =
                *(step.state.partitioning = shared(checkOps(step.state.analyzed, rules, pins)));
            const auto refused = [&](const Node& node) { return isCompute(node) && !verdicts.accepted(node); };
            step.outcome = fmt::format("{} refused", std::ranges::count_if(verdicts.graph().nodes, refused));
        },
        join(pins.cpu, "\n") + "\n\n" + join(pins.forced, "\n"));
    add(
        stages, Phase::Partition, kPartitionStep,
        "Groups the accepted ops into as few partitions as possible, such that none waits for its own result. An op "
        "that is not worth the partition it would get goes back to the CPU.",
        [&, pins](Step& step, const Job&) { groupIntoPartitions(compilation.flow, pins, step); },
        join(pins.dropped, "\n"));
    add(stages, Phase::Lower, "extract-partitions",
        "Cuts each partition out as a graph of its own. The program calls it as a delegate, between its CPU ops.",
        [](Step& step, const Job&) {
            step.state.graph = share(extractDelegates(*step.state.partitioning));
            step.outcome = counted(step.state.partitioning->partitions.size(), "delegate");
        });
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

void writeArtifacts(const ArtifactFormat& format, Step& step) {
    std::vector<Artifact> artifacts;
    int64_t size = 0;
    step.state.graph = transformBodies(step.state.graph, [&](const GraphPtr& body, int partition) {
        artifacts.push_back({fmt::format("partition_{}.{}", partition, format.extension), format.write(*body)});
        size += std::ssize(artifacts.back().bytes);
        Graph read = checkOwnWork([&] { return format.read(artifacts.back().bytes); });
        checkOwnWork([&] { requireRunnable(read); });
        return share(withProvenanceOf(*body, std::move(read)));
    });
    step.state.artifacts = shared(std::move(artifacts));
    if (size > 0) step.outcome = byteSize(size);
}

void addIntegerBoundary(Stages& stages) {
    add(stages, Phase::Program, "integer-io",
        "Removes the Q after each input and the DQ before each output. The firmware then passes codes, at the scales "
        "given in the report.",
        [](Step& step, const Job&) {
            std::tie(step.state.graph, step.state.boundary) = passes::useIntegerBoundary(step.state.graph, step.log);
            step.outcome = counted(step.log.rewrites, "tensor");
            for (const NearMiss& miss : step.log.nearMisses)
                step.state.warnings.push_back({Warning::Kind::IntegerIo,
                                               fmt::format("{} stays in float: {}.", miss.node, miss.reason),
                                               miss.node});
        });
}

} // namespace

std::vector<Stage> stagesOf(const Compilation& compilation, const Options& options) {
    const Flow& flow = compilation.flow;
    // A model that was quantized in PyTorch keeps its scales.
    const bool quantized = compilation.model && std::ranges::any_of(compilation.model->graph->nodes, isQdq);
    Stages stages;
    addPasses(stages, Phase::Prepare, flow.prepare);
    if (flow.quantization && !quantized) addQuantization(stages, compilation, options);
    static const Passes forOwnScales{passes::completeClusters()};
    if (quantized) addPasses(stages, Phase::Edge, forOwnScales);
    addPasses(stages, Phase::Edge, flow.edge);
    addPartitioning(stages, compilation);
    addPasses(stages, Phase::Lower, flow.lower, true);
    addPasses(stages, Phase::Lower, flow.borders);
    if (flow.artifact.write)
        add(stages, Phase::Lower, "write-" + flow.artifact.extension,
            fmt::format(
                "Writes each partition as a {} file, and reads it back. What is shown from here on, and what is "
                "simulated, comes from those bytes.",
                flow.artifact.name),
            [&](Step& step, const Job&) { writeArtifacts(flow.artifact, step); });
    addPasses(stages, Phase::Program, flow.program);
    if (options.flag("integer_io")) addIntegerBoundary(stages);
    return stages;
}

} // namespace dg
