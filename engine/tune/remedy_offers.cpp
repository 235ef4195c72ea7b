#include "engine/tune/remedy_offers.h"

#include <algorithm>

namespace dg {
namespace {

/// Each imported op, once for each part of it.
std::multiset<OriginId> originsOnCpu(const WhatIf& whatIf, Evaluator& evaluator, const Job& job) {
    const CompilationPtr trial = evaluator.compileTrial(whatIf, Phase::Partition, job);
    const Partitioning& partitioning = trial->partitioning();
    std::multiset<OriginId> origins;
    for (const Node& node : partitioning.graph().nodes)
        if (isCompute(node) && !partitioning.accepted(node)) origins.insert(node.origins.begin(), node.origins.end());
    return origins;
}

/// Nothing for a remedy that is off, and would move no op.
std::optional<RemedyOffer> offerFor(const Compilation& compilation, const Pass& remedy, Evaluator& evaluator,
                                    const std::optional<ToolSettings>& tools, const Job& job) {
    const bool chosen = compilation.recipe.chooses(remedy.name);
    const Recipe toggled = withRemedy(compilation, remedy.name, !chosen);
    const WhatIf with = WhatIf::beside(compilation, chosen ? compilation.recipe : toggled);
    const WhatIf without = WhatIf::beside(compilation, chosen ? toggled : compilation.recipe);
    if (!chosen && evaluator.evaluate(with, {}, job).placement == placementOf(compilation.partitioning()))
        return std::nullopt;

    RemedyOffer offer{.name = remedy.name, .summary = remedy.summary, .chosen = chosen};
    const auto before = originsOnCpu(without, evaluator, job), after = originsOnCpu(with, evaluator, job);
    for (const OriginId origin : std::set(before.begin(), before.end()))
        if (2 * after.count(origin) < before.count(origin)) offer.freedOps.insert(origin);
    offer.with = evaluator.evaluate(with, {.accuracyOn = Probe(), .floatAccuracy = true}, job);
    offer.without = evaluator.evaluate(without, {.accuracyOn = Probe()}, job);
    offer.with.cost = evaluator.evaluate(with, {.cost = true, .tools = tools}, job).cost;
    offer.without.cost = evaluator.evaluate(without, {.cost = true, .tools = tools}, job).cost;
    return offer;
}

/// Nothing for one that is off, and would save nothing.
std::optional<RemedyOffer> edgeOfferFor(const Compilation& compilation, const Pass& remedy, Evaluator& evaluator,
                                        const std::optional<ToolSettings>& tools, const Job& job) {
    RemedyOffer offer{
        .name = remedy.name, .summary = remedy.summary, .chosen = compilation.recipe.chooses(remedy.name)};
    const auto measure = [&](const Measures& measures) {
        for (const auto& [figures, isOn] : {std::pair(&offer.with, true), {&offer.without, false}}) {
            const Recipe recipe =
                isOn == offer.chosen ? compilation.recipe : withRemedy(compilation, remedy.name, isOn);
            *figures = evaluator.evaluate(WhatIf::beside(compilation, recipe), measures, job);
        }
    };
    measure({.cost = true});
    const auto cyclesOf = [](const Figures& figures) {
        return figures.cost ? figures.cost->npuCycles + figures.cost->cpuCycles : 0;
    };
    if (!offer.chosen && cyclesOf(offer.with) >= cyclesOf(offer.without)) return std::nullopt;
    // Answers with the vendor's figures are not remembered, so the accuracy is asked for apart from them.
    measure({.cost = true, .tools = tools});
    const auto costs = std::pair(offer.with.cost, offer.without.cost);
    measure({.accuracyOn = Probe(), .floatAccuracy = true});
    std::tie(offer.with.cost, offer.without.cost) = costs;
    return offer;
}

} // namespace

bool RemedyOffer::helps(const std::vector<const Node*>& ops) const {
    return !chosen && std::ranges::any_of(ops, [&](const Node* op) {
        return !op->origins.empty() && freedOps.contains(op->origins.front());
    });
}

std::string RemedyOffer::payoffText() const {
    const std::string cost = costChangeText(without, with),
                      placement = dg::payoffText(without.placement, with.placement);
    if (cost.empty()) return placement;
    return with.placement == without.placement ? cost : cost + " · " + placement;
}

bool rewritesAnything(const Compilation& compilation, const Pass& remedy, const Job& job) {
    if (compilation.recipe.chooses(remedy.name)) return compilation.step(remedy.name)->log.rewrites > 0;
    if (remedy.readsSamples) return true;
    PassContext context(job, nullptr);
    remedy.run(compilation.upTo(Phase::Prepare).state.graph, context);
    return context.log.rewrites > 0;
}

Recipe withRemedy(const Compilation& compilation, const std::string& name, bool chosen) {
    Recipe recipe = compilation.recipe;
    recipe.remedies.clear();
    for (const Remedy& remedy : compilation.flow.remedies)
        if (remedy.pass.name == name ? chosen : compilation.recipe.chooses(remedy.pass.name))
            recipe.remedies.push_back(remedy.pass.name);
    return recipe;
}

std::vector<RemedyOffer> remedyOffers(const Compilation& compilation, Evaluator& evaluator,
                                      const std::optional<ToolSettings>& tools, const Job& job) {
    std::vector<RemedyOffer> offers;
    for (const Remedy& remedy : compilation.flow.remedies) {
        if (!remedy.isAtEdges() && !rewritesAnything(compilation, remedy.pass, job)) continue;
        job.report("Trying remedies", -1);
        const auto make = remedy.isAtEdges() ? edgeOfferFor : offerFor;
        if (auto offer = make(compilation, remedy.pass, evaluator, tools, job)) offers.push_back(std::move(*offer));
    }
    std::ranges::stable_sort(offers, {}, [](const RemedyOffer& offer) {
        const PlacementFigures &with = offer.with.placement, &without = offer.without.placement;
        const auto msOf = [](const Figures& figures) { return figures.cost ? figures.cost->ms : std::nullopt; };
        const double addedMs = msOf(offer.with) && msOf(offer.without) ? *msOf(offer.with) - *msOf(offer.without) : 0;
        return std::tuple(isEdgeRemedy(offer.name), addedMs, with.partitions - without.partitions,
                          with.cpuOps - without.cpuOps);
    });
    return offers;
}

} // namespace dg
