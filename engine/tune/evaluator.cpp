#include "engine/tune/evaluator.h"

#include "engine/accuracy/error_sums.h"
#include "engine/accuracy/trace.h"
#include "engine/cost/deployment.h"
#include "engine/tune/auto_cure.h"

#include <algorithm>

namespace dg {
namespace {

constexpr size_t kAnswersKept = 1024;
constexpr int64_t kBaselineBytes = 128 << 20;

void assumeAccepted(Partitioning& verdicts, const std::vector<const Node*>& ops) {
    const AnalyzedGraph& analyzed = *verdicts.analyzed;
    verdicts.assumed.resize(verdicts.refusals.size());
    const auto assume = [&](NodeId id) {
        verdicts.refusals[id].clear();
        verdicts.assumed[id] = true;
    };
    for (const Node* op : ops) {
        const Cluster* cluster = analyzed.clusters.of(op->id);
        std::ranges::for_each(cluster ? cluster->members : std::vector{op->id}, assume);
    }
    // The Q and DQ around an op in float would join it.
    const auto isAssumed = [&](NodeId id) { return id != Uses::kReturned && verdicts.assumed[id]; };
    for (const Node& node : verdicts.graph().nodes) {
        if (!isQdq(node) || analyzed.clusters.of(node.id)) continue;
        const bool joins = node.op->has(Quantizes) ? isAssumed(node.input(0).node)
                                                   : std::ranges::all_of(analyzed.uses.of(node.output()), isAssumed);
        if (joins) assume(node.id);
    }
}

int64_t fileBytesOf(const Compilation& compilation) {
    int64_t bytes = 0;
    if (const auto& artifacts = compilation.result().artifacts)
        for (const Artifact& artifact : *artifacts) bytes += std::ssize(artifact.bytes);
    return bytes;
}

} // namespace

/// A probe's samples, with what the float model gives for each.
struct Evaluator::Reference {
    std::vector<Tensors> inputsOf(const State& state) const {
        std::vector<Tensors> encoded;
        for (const Tensors& sample : inputs) encoded.push_back(encodedInputs(state, sample));
        return encoded;
    }

    /// `baseline` may be null.
    double worstOutputDb(const State& state, const EarlierRun* baseline, const Job& job) const {
        std::vector<Tensors> results = inputsOf(state);
        if (baseline) results = baseline->rerun(*state.graph, results, job).outputs;
        else
            for (Tensors& values : results) values = run(*state.graph, values, nullptr, job);
        std::vector<ErrorSums> sums(state.graph->outputs.size());
        for (size_t sample = 0; sample < inputs.size(); ++sample) {
            const std::vector<EncodedTensor> found = encodedOutputs(state, results[sample]);
            for (size_t i = 0; i < sums.size(); ++i)
                sums[i].merge(ErrorSums::ofOutput(outputs[sample][i], found[i].real()));
        }
        double worst = kExactDb;
        for (const ErrorSums& output : sums) worst = std::min(worst, output.sqnrDb());
        return worst;
    }

    SampleSource source;
    size_t wanted;
    std::vector<Tensors> inputs = {}, outputs = {};
};

Figures Evaluator::evaluate(const WhatIf& whatIf, const Measures& measures, const Job& job) {
    const Question question{whatIf, measures, measures.accuracyOn ? stampOfSamples(measures.accuracyOn->samples) : 0};
    if (const auto known = recall(question)) return *known;
    const Figures figures = measure(whatIf, measures, job.withoutProgress());

    // The vendor's cache knows when a file of its settings has changed.
    if (measures.tools) return figures;
    const std::lock_guard lock(m_mutex);
    m_answers.emplace_back(question, figures);
    if (m_answers.size() > kAnswersKept) m_answers.pop_front();
    return figures;
}

Figures Evaluator::evaluateAccepting(const Compilation& compilation, const std::vector<const Node*>& ops) {
    Partitioning verdicts = *compilation.step(StepKind::CheckOps)->state.partitioning;
    assumeAccepted(verdicts, ops);
    // A dropped partition stays dropped, with all that joins it, unless that is what holds these ops back.
    const auto isDropped = [&](const Node* op) {
        return std::ranges::count(compilation.partitioning().refusals[op->id], Topic::DroppedPartition,
                                  &Refusal::topic) > 0;
    };
    Pins pins;
    if (std::ranges::none_of(ops, isDropped)) pins.dropped = compilation.recipe.dropped;
    return {placementOf(partition(std::move(verdicts), compilation.flow.ruleBook(), pins))};
}

CureChoicePtr Evaluator::cureChoiceFor(const WhatIf& whatIf, const Job& job) {
    if (!RecipeCures(whatIf.recipe.cures).isAuto) return nullptr;
    if (whatIf.cureChoice) return whatIf.cureChoice;
    const Recipe recipe = recipeToCure(whatIf.recipe);
    std::unique_lock lock(m_choosing, std::defer_lock);
    while (!lock.try_lock_for(std::chrono::milliseconds(20))) job.checkCancelled();
    for (const WhatIf& known : m_cureChoices)
        if (known.recipe == recipe && known.calibrationStamp == whatIf.calibrationStamp) return known.cureChoice;

    const CureChoicePtr choice = chooseCures(*m_module, recipe, whatIf.calibrationStamp, *m_cache, job);
    m_cureChoices.push_back({recipe, whatIf.calibrationStamp, choice});
    if (m_cureChoices.size() > kAnswersKept) m_cureChoices.pop_front();
    return choice;
}

CompilationPtr Evaluator::compileTrial(const WhatIf& whatIf, Phase lastPhase, const Job& job) {
    return compile(*m_module, whatIf.recipe, *m_cache, job.withoutProgress(),
                   {.purpose = StepCache::Purpose::Trial,
                    .lastPhase = lastPhase,
                    .calibrationStamp = whatIf.calibrationStamp,
                    .cureChoice = cureChoiceFor(whatIf, job.withoutProgress())});
}

std::optional<Figures> Evaluator::recall(const Question& question) {
    const std::lock_guard lock(m_mutex);
    for (const auto& [asked, figures] : m_answers)
        if (asked == question) return figures;
    return std::nullopt;
}

Figures Evaluator::measure(const WhatIf& whatIf, const Measures& measures, const Job& job) {
    const bool needsProgram = measures.fileBytes || measures.accuracyOn || measures.cost;
    const CompilationPtr compilation = compileTrial(whatIf, needsProgram ? Phase::Program : Phase::Partition, job);
    Figures figures{placementOf(compilation->partitioning())};
    if (measures.fileBytes) figures.fileBytes = fileBytesOf(*compilation);
    if (measures.cost)
        figures.cost =
            costOf(*compilation,
                   measures.tools ? runVendorTool(*compilation, *measures.tools, job, &m_vendorCache) : VendorRun());
    if (!measures.accuracyOn || firstOpaque(*compilation->model->graph)) return figures;

    const auto reference = referenceFor(*compilation, *measures.accuracyOn, job);
    const State& program = compilation->result();
    if (measures.isBaseline) {
        auto kept =
            std::make_shared<const EarlierRun>(*program.graph, reference->inputsOf(program), kBaselineBytes, job);
        const std::lock_guard lock(m_mutex);
        m_baseline = std::move(kept);
    }
    figures.accuracy = {reference->inputs.size(), reference->worstOutputDb(program, baseline().get(), job)};
    if (measures.floatAccuracy)
        figures.accuracy->floatSqnrDb = reference->worstOutputDb(compilation->upTo(Phase::Prepare).state, nullptr, job);
    return figures;
}

std::shared_ptr<const EarlierRun> Evaluator::baseline() {
    const std::lock_guard lock(m_mutex);
    return m_baseline;
}

std::shared_ptr<const Evaluator::Reference> Evaluator::referenceFor(const Compilation& compilation, const Probe& probe,
                                                                    const Job& job) {
    Reference reference{{compilation.model, probe.samples, compilation.recipe.images, stampOfSamples(probe.samples)},
                        probe.count};
    std::unique_lock lock(m_mutex);
    if (m_reference && m_reference->source == reference.source && m_reference->wanted == probe.count)
        return m_reference;
    lock.unlock();

    SampleStream stream = reference.source.open();
    while (reference.inputs.size() < probe.count) {
        const std::optional<Sample> sample = stream.next();
        if (!sample) break;
        reference.inputs.push_back(sample->inputs);
        reference.outputs.push_back(run(*compilation.model->graph, sample->inputs, nullptr, job));
    }
    lock.lock();
    m_reference = std::make_shared<const Reference>(std::move(reference));
    return m_reference;
}

} // namespace dg
