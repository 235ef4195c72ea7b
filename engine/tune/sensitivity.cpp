#include "engine/tune/sensitivity.h"
#include "engine/simulate/interpreter.h"
#include "engine/support/parallel.h"

#include <algorithm>
#include <atomic>
#include <set>

namespace dg {
namespace {

constexpr size_t kLayersTriedInFull = 5;
/// A cheaper cure is offered if it falls short of the best by no more than this, and by no more than half.
constexpr double kShortfallDb = 3;

std::vector<CureTrial> cheaperCures(const Compilation& compilation, const State& annotated, const Node& layer) {
    const QuantPattern& pattern = annotated.annotations->plans[layer.id].pattern;
    const ScaleGroup& group = annotated.annotations->groups[annotated.annotations->plans[layer.id].layerGroup];
    std::vector<std::string> names;
    if (pattern.role == Role::Weighted && !pattern.perChannel) names.emplace_back("per-channel");
    if (!group.fixed)
        names.insert(names.end(), {"minmax", "histogram", "percentile:99.99", "percentile:99.9", "percentile:99"});
    if (!group.fixed && group.quant->dtype == DType::I8 && compilation.flow.quantization->wideActivations)
        names.emplace_back("int16");
    const auto isInUse = [&](const std::string& name) {
        return Observer::named(name) == compilation.flow.quantizationSettings.observer;
    };
    if (!group.cure.observer) std::erase_if(names, isInUse);
    std::vector<CureTrial> trials;
    for (const std::string& name : names) trials.push_back({name, {layer.name + "=" + name}});
    return trials;
}

void putOfferFirst(std::vector<CureTrial>& trials) {
    const double best = std::ranges::max(trials, {}, &CureTrial::gainDb).gainDb;
    const double enough = best - std::clamp(best / 2, 0.0, kShortfallDb);
    std::ranges::stable_sort(trials, {}, [](const CureTrial& trial) { return -trial.gainDb; });
    const auto offer = std::ranges::min_element(trials, {}, [&](const CureTrial& trial) {
        const Cure cure = Cure::named(trial.name);
        return std::tuple(trial.gainDb < enough, trial.figures.placement.cpuOps, cure.inFloat, cure.wide);
    });
    std::rotate(trials.begin(), offer, offer + 1);
}

double bestGain(const SensitiveLayer& layer) { return std::ranges::max(layer.trials, {}, &CureTrial::gainDb).gainDb; }

} // namespace

std::vector<const Node*> layersOf(const State& annotated) {
    const Annotations& annotations = *annotated.annotations;
    std::set<NodeId> fused;
    std::vector<const Node*> layers;
    for (const Node& node : annotated.graph->nodes) {
        const Annotations::Plan& plan = annotations.plans[node.id];
        fused.insert(plan.fused);
        const bool isLayer =
            node.is(kInput) || plan.pattern.role == Role::Weighted || plan.pattern.role == Role::Observed;
        if (isLayer && !fused.contains(node.id) && annotations.plans[node.id].layerGroup != kNoGroup)
            layers.push_back(&node);
    }
    return layers;
}

std::vector<std::string> curesToFloat(const State& annotated, const Uses& uses, const Node& layer) {
    const auto& plans = annotated.annotations->plans;
    std::vector<std::string> entries{layer.name + "=float"};
    std::set<NodeId> readers;
    std::vector<NodeId> passing{plans[layer.id].fused < 0 ? layer.id : plans[layer.id].fused};
    while (!passing.empty()) {
        const Node& node = annotated.graph->node(passing.back());
        passing.pop_back();
        for (const Value result : node.results()) {
            for (const NodeId user : uses.of(result)) {
                if (user == Uses::kReturned || plans[user].pattern.role == Role::Float) continue;
                const bool isNew = readers.insert(user).second;
                if (isNew && sharesScales(plans[user].pattern.role)) passing.push_back(user);
            }
        }
    }
    for (const NodeId reader : readers) entries.push_back(annotated.graph->node(reader).name + "=float");
    return entries;
}

Recipe withCures(Recipe recipe, const std::vector<std::string>& entries) {
    for (const std::string& entry : entries) {
        std::erase(recipe.cures, entry);
        recipe.cures.push_back(entry);
    }
    return recipe;
}

Sensitivity findSensitiveLayers(const Compilation& compilation, Evaluator& evaluator, const Probe& probe,
                                const Job& job) {
    const Step* step = compilation.step(StepKind::Annotate);
    if (!step)
        rejectUsage("there are no layers to cure: {}",
                    compilation.flow.quantization ? "the model brings its own scales" : "nothing is quantized");
    requireRunnable(*compilation.model->graph);
    const State& annotated = step->state;
    const Measures measures{.accuracyOn = probe, .cost = true};
    job.report("Finding sensitive layers", 0);
    Sensitivity result{evaluator.evaluate(WhatIf::beside(compilation, compilation.recipe),
                                          {.accuracyOn = probe, .isBaseline = true, .cost = true}, job)};

    const auto runAll = [&](const char* activity, const std::vector<CureTrial*>& trials) {
        std::atomic<int> done = 0;
        parallelFor(std::ssize(trials), [&](int64_t i) {
            job.report(activity, done++ / static_cast<double>(trials.size()));
            CureTrial& trial = *trials[i];
            const WhatIf cured = WhatIf::beside(compilation, withCures(compilation.recipe, trial.entries));
            trial.figures = evaluator.evaluate(cured, measures, job);
            trial.gainDb = trial.figures.accuracy->sqnrDb - result.figures.accuracy->sqnrDb;
        });
        std::ranges::stable_sort(result.layers, std::greater(), bestGain);
    };
    const Uses uses(*annotated.graph);
    std::vector<CureTrial*> trials;
    for (const Node* layer : layersOf(annotated)) {
        result.layers.push_back({layer->name,
                                 layer->origins.empty() ? -1 : layer->origins.front(),
                                 {{"float", curesToFloat(annotated, uses, *layer)}}});
        trials.push_back(result.layers.back().trials.data());
    }
    runAll("Finding sensitive layers", trials);

    trials.clear();
    for (SensitiveLayer& layer : std::span(result.layers).first(std::min(result.layers.size(), kLayersTriedInFull))) {
        std::ranges::copy(cheaperCures(compilation, annotated, *annotated.graph->find(layer.node)),
                          std::back_inserter(layer.trials));
        for (CureTrial& trial : std::span(layer.trials).subspan(1)) trials.push_back(&trial);
    }
    runAll("Trying cures", trials);
    for (SensitiveLayer& layer : result.layers) putOfferFirst(layer.trials);
    return result;
}

} // namespace dg
