#include "engine/tune/fit_offer.h"

#include "engine/support/text.h"

#include <cmath>

namespace dg {

std::string FitOffer::price() const {
    if (!with.ms || !without.ms) return "an unknown time";
    const double added = *with.ms - *without.ms;
    return fmt::format("{}{}", added < 0 ? "−" : "+", milliseconds(std::fabs(added)));
}

std::string FitOffer::sentence() const {
    const std::string settings =
        join(options, " ", [](const auto& option) { return fmt::format("--set {}={}", option.first, option.second); });
    if (!fits) return fmt::format("Even with {} it takes {}.", settings, byteSize(with.sramBytes));
    return fmt::format("With {} it takes {}, which fits, for {}.", settings, byteSize(with.sramBytes), price());
}

std::optional<FitOffer> offerToFit(const Compilation& compilation, Evaluator& evaluator, const ToolSettings& tools,
                                   const Job& job) {
    const int64_t budget = compilation.recipe.memoryBudget;
    if (budget == 0 || compilation.flow.forLeastMemory.empty()) return std::nullopt;
    if (!runVendorTool(compilation, tools, job, &evaluator.vendorCache()).npuMemory()) return std::nullopt;
    const auto costUnder = [&](const Recipe& recipe) {
        return evaluator.evaluate(WhatIf::beside(compilation, recipe), {.cost = true, .tools = tools}, job).cost;
    };
    const std::optional<CostFigures> now = costUnder(compilation.recipe);
    if (!now || now->sramBytes <= budget) return std::nullopt;

    FitOffer offer{.options = compilation.flow.forLeastMemory, .without = *now};
    Recipe smallest = compilation.recipe;
    for (const auto& [key, value] : offer.options) smallest.options[key] = value;
    job.report("Trying the setting for the least memory", -1);
    offer.with = costUnder(smallest).value();
    offer.fits = offer.with.sramBytes <= budget;
    return offer;
}

} // namespace dg
