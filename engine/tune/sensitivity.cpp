#include "engine/tune/sensitivity.h"
#include "engine/accuracy/error_sums.h"
#include "engine/accuracy/trace.h"
#include "engine/support/parallel.h"

#include <algorithm>
#include <atomic>
#include <set>

namespace dg {
namespace {

constexpr size_t kLayersTriedInFull = 5;
/// A cheaper cure is offered if it falls short of the best by no more than this, and by no more than half.
constexpr double kShortfallDb = 3;

/// Compiles with more cures, and compares the result with the float model on a few samples.
class Bench {
public:
    Bench(CompilationPtr compilation, const DataSet& data, size_t most, const Job& job)
        : m_compilation(std::move(compilation)), m_job{job.withoutProgress()} {
        SampleStream stream(*m_compilation->model, {.path = data.path, .images = data.images});
        for (std::optional<Sample> sample; m_inputs.size() < most && (sample = stream.next());) {
            m_inputs.push_back(sample->inputs);
            m_expected.emplace_back(m_compilation->steps.front()->state, sample->inputs, Trace::Keeps::Outputs, m_job);
        }
        m_plainDb = worstOutputDb(*m_compilation);
    }

    size_t samples() const { return m_inputs.size(); }
    double plainDb() const { return m_plainDb; }

    void run(CureTrial& trial) const {
        const CompilationPtr cured =
            valueOrThrow(compileFor(m_compilation->target, m_compilation->opened,
                                    withCures(m_compilation->recipe, trial.entries), m_compilation, m_job));
        trial.gainDb = worstOutputDb(*cured) - m_plainDb;
        trial.figures = figuresOf(cured->partitioning());
    }

private:
    double worstOutputDb(const Compilation& compilation) const {
        std::vector<ErrorSums> sums(compilation.model->graph->outputs.size());
        for (size_t sample = 0; sample < m_inputs.size(); ++sample) {
            const Trace found(compilation.result(), m_inputs[sample], Trace::Keeps::Outputs, m_job);
            for (size_t i = 0; i < sums.size(); ++i)
                sums[i].merge({m_expected[sample].outputs[i].stored, found.outputs[i].real()});
        }
        double worst = kExactDb;
        for (const ErrorSums& output : sums) worst = std::min(worst, output.sqnrDb());
        return worst;
    }

    CompilationPtr m_compilation;
    Job m_job;
    std::vector<Tensors> m_inputs;
    std::vector<Trace> m_expected;
    double m_plainDb = 0;
};

/// The ops and inputs that have a scale of their own.
std::vector<const Node*> layersOf(const State& annotated) {
    const Annotations& annotations = *annotated.annotations;
    std::set<NodeId> fused;
    std::vector<const Node*> layers;
    for (const Node& node : annotated.graph->nodes) {
        const Annotations::Plan& plan = annotations.plans[node.id];
        fused.insert(plan.fused);
        const bool isLayer =
            node.is(kInput) || plan.pattern.role == Role::Weighted || plan.pattern.role == Role::Observed;
        if (isLayer && !fused.contains(node.id) && annotations.plans[node.id].layerGroup != Annotations::kFloat)
            layers.push_back(&node);
    }
    return layers;
}

/// A result stays in float only if the ops that read it do too, and those that pass its scale on.
CureTrial inFloat(const State& annotated, const Uses& uses, const Node& layer) {
    const auto& plans = annotated.annotations->plans;
    CureTrial trial{"float", {layer.name + "=float"}};
    std::set<NodeId> readers;
    std::vector<NodeId> passing{plans[layer.id].fused < 0 ? layer.id : plans[layer.id].fused};
    while (!passing.empty()) {
        const Node& node = annotated.graph->node(passing.back());
        passing.pop_back();
        for (const Value result : node.results())
            for (const NodeId user : uses.of(result))
                if (user != Uses::kReturned && plans[user].pattern.role != Role::Float && readers.insert(user).second &&
                    sharesScales(plans[user].pattern.role))
                    passing.push_back(user);
    }
    for (const NodeId reader : readers) trial.entries.push_back(annotated.graph->node(reader).name + "=float");
    return trial;
}

std::vector<CureTrial> cheaperCures(const Compilation& compilation, const State& annotated, const Node& layer) {
    const QuantPattern& pattern = annotated.annotations->plans[layer.id].pattern;
    const ScaleGroup& group = annotated.annotations->groups[annotated.annotations->plans[layer.id].layerGroup];
    std::vector<std::string> names;
    if (pattern.role == Role::Weighted && !pattern.perChannel) names.emplace_back("per-channel");
    if (!group.fixed)
        names.insert(names.end(), {"minmax", "histogram", "percentile:99.99", "percentile:99.9", "percentile:99"});
    if (!group.fixed && group.quant->dtype == DType::I8 && compilation.flow.quantization->wideActivations)
        names.emplace_back("int16");
    if (!group.cure.observer) std::erase(names, compilation.options.at("observer"));
    std::vector<CureTrial> trials;
    for (const std::string& name : names) trials.push_back({name, {layer.name + "=" + name}});
    return trials;
}

void putOfferFirst(std::vector<CureTrial>& trials) {
    const double best = std::ranges::max(trials, {}, &CureTrial::gainDb).gainDb;
    const double enough = best - std::clamp(best / 2, 0.0, kShortfallDb);
    std::ranges::stable_sort(trials, {}, [](const CureTrial& trial) { return -trial.gainDb; });
    const auto offer = std::ranges::min_element(trials, {}, [&](const CureTrial& trial) {
        return std::tuple(trial.gainDb < enough, trial.figures.cpuOps, trial.name == "float", trial.name == "int16");
    });
    std::rotate(trials.begin(), offer, offer + 1);
}

double bestGain(const SensitiveLayer& layer) { return std::ranges::max(layer.trials, {}, &CureTrial::gainDb).gainDb; }

} // namespace

Recipe withCures(Recipe recipe, const std::vector<std::string>& entries) {
    for (const std::string& entry : entries) {
        std::erase(recipe.cures, entry);
        recipe.cures.push_back(entry);
    }
    return recipe;
}

Sensitivity findSensitiveLayers(const CompilationPtr& compilation, const DataSet& data, size_t samples,
                                const Job& job) {
    const Step* step = compilation->step("annotate");
    if (!step)
        rejectUsage("there are no layers to cure: {}",
                    compilation->flow.quantization ? "the model brings its own scales" : "nothing is quantized");
    const State& annotated = step->state;
    job.report("Finding sensitive layers", 0);
    const Bench bench(compilation, data, samples, job);
    Sensitivity result{bench.samples(), bench.plainDb(), figuresOf(compilation->partitioning())};

    const auto runAll = [&](const char* activity, const std::vector<CureTrial*>& trials) {
        std::atomic<int> done = 0;
        parallelFor(std::ssize(trials), [&](int64_t i) {
            job.report(activity, done++ / static_cast<double>(trials.size()));
            bench.run(*trials[i]);
        });
        std::ranges::stable_sort(result.layers, std::greater(), bestGain);
    };
    const Uses uses(*annotated.graph);
    std::vector<CureTrial*> trials;
    for (const Node* layer : layersOf(annotated)) {
        result.layers.push_back(
            {layer->name, layer->origins.empty() ? -1 : layer->origins.front(), {inFloat(annotated, uses, *layer)}});
        trials.push_back(result.layers.back().trials.data());
    }
    runAll("Finding sensitive layers", trials);

    trials.clear();
    for (SensitiveLayer& layer : std::span(result.layers).first(std::min(result.layers.size(), kLayersTriedInFull))) {
        std::ranges::copy(cheaperCures(*compilation, annotated, *annotated.graph->find(layer.node)),
                          std::back_inserter(layer.trials));
        for (CureTrial& trial : std::span(layer.trials).subspan(1)) trials.push_back(&trial);
    }
    runAll("Trying cures", trials);
    for (SensitiveLayer& layer : result.layers) putOfferFirst(layer.trials);
    return result;
}

} // namespace dg
