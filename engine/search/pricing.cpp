#include "engine/search/pricing.h"

#include "engine/cost/deployment.h"
#include "engine/support/parallel.h"
#include "engine/support/text.h"

#include <cmath>

namespace dg {
namespace {

std::string heaviestLayerSentence(const Compilation& compilation) {
    const Graph& graph = compilation.partitioning().graph();
    const Node* heaviest = nullptr;
    int64_t most = 0;
    for (const Node& node : graph.nodes) {
        if (!isCompute(node)) continue;
        int64_t bytes = 0;
        for (Value operand : node.inputs) {
            if (operand && isQdq(graph.producer(operand))) operand = graph.producer(operand).input(0);
            if (operand && graph.producer(operand).is(kConstant)) bytes += graph.type(operand).byteCount();
        }
        if (bytes > most) std::tie(heaviest, most) = std::pair(&node, bytes);
    }
    if (!heaviest) return {};
    return fmt::format(" The most weights are in {}, with {} before any packing.", heaviest->name, byteSize(most));
}

Price priceAsItIs(const Compilation& compilation, const ToolSettings& tools, VendorCache& cache, const Job& job) {
    const Recipe& recipe = compilation.recipe;
    const std::optional<VendorTool>& tool = compilation.flow.vendorTool;
    const bool hasFigures = tool && (tool->report || recipe.flashBudget > 0);
    const VendorRun vendor = hasFigures ? runVendorTool(compilation, tools, job, &cache) : VendorRun();
    const pte::Plan plan = deploymentOf(compilation);
    Profile profile = profileOf(compilation, plan, vendor);
    measureFlash(profile, compilation, plan, vendor);

    Price price{.amounts = Amounts::of(compilation, profile, 0),
                .figures = profile.figures(),
                .fast = checkSpeed(profile, recipe, compilation.flow),
                .fits = checkFit(profile, recipe, compilation.flow),
                .notes = vendor.notes()};
    if (recipe.flashBudget > 0 && profile.flashBytes > recipe.flashBudget)
        price.fits.message += heaviestLayerSentence(compilation);
    if (recipe.maxMs > 0 && !price.fast.isYes() && !price.fast.isNo() && profile.ms() && profile.isBounded())
        price.fast.message += fmt::format(" It may take up to {}.", milliseconds(profile.mostMs));
    return price;
}

/// By what share the budgets are missed, all together.
double shortfallOf(const Amounts& amounts, const Recipe& recipe) {
    const auto over = [](double amount, double budget) { return budget > 0 ? std::max(amount / budget - 1, 0.0) : 0; };
    return over(amounts.longestTime, recipe.maxMs) +
           over(amounts.sramBytes(), static_cast<double>(recipe.memoryBudget)) +
           over(amounts.flashBytes, static_cast<double>(recipe.flashBudget));
}

std::vector<VendorSetting> settingsToTry(const Compilation& compilation, const Amounts& amounts) {
    const Recipe& recipe = compilation.recipe;
    std::vector<VendorSetting> settings =
        compilation.flow.settingsWithin(recipe.memoryBudget - std::llround(amounts.arenaBytes));
    std::erase_if(settings, [&](const VendorSetting& setting) {
        return std::ranges::any_of(setting.options,
                                   [&](const auto& option) { return recipe.options.contains(option.first); });
    });
    return settings;
}

} // namespace

Price priceOf(const Recompile& compileWith, bool triesAll, const ToolSettings& tools, VendorCache& cache,
              const Job& job) {
    const CompilationPtr plain = compileWith({});
    const Recipe& recipe = plain->recipe;
    const Price first = priceAsItIs(*plain, tools, cache, job);
    const bool hasSettings = plain->flow.settingsWithin && first.figures.basis == Basis::Vendor;
    if (!hasSettings || recipe.memoryBudget == 0 || (!triesAll && shortfallOf(first.amounts, recipe) == 0))
        return first;

    const std::vector<VendorSetting> settings = settingsToTry(*plain, first.amounts);
    std::vector<Price> prices(settings.size());
    parallelFor(std::ssize(settings), [&](int64_t i) {
        prices[i] = priceAsItIs(*compileWith(settings[i].options), tools, cache, job);
        prices[i].setting = settings[i];
    });
    prices.push_back(first);

    const auto rankOf = [&](const Price& price) {
        // Settings that are not needed stay as the user has them.
        const double shortfall = shortfallOf(price.amounts, recipe);
        return std::tuple(shortfall, price.setting.has_value(), price.amounts.time);
    };
    Price best = std::ranges::min(prices, {}, rankOf);
    best.withoutSetting = first.amounts;
    best.leastNpuBytes =
        std::ranges::min(prices, {}, [](const Price& price) { return price.amounts.npuBytes; }).amounts.npuBytes;
    return best;
}

} // namespace dg
