#include "engine/tune/assessment.h"

#include "engine/support/text.h"
#include "engine/tune/auto_cure.h"

#include <cmath>

namespace dg {
namespace {

using enum Answer::Status;

/// Ends the sentence "the NPU's scratch is not known".
std::string untilWhen(const Flow& flow) {
    if (flow.vendorTool && flow.vendorTool->report) return fmt::format("until {} has run", flow.vendorTool->name);
    return flow.delegation.convertedSuffix.empty() ? "for this target" : "without the converted files";
}

bool hasLayer(const Profile& profile, Engine engine, Basis basis) {
    return std::ranges::any_of(profile.layers,
                               [&](const LayerCost& layer) { return layer.engine == engine && layer.basis == basis; });
}

std::string sourcesOf(const Profile& profile) {
    std::vector<std::string> sources;
    if (hasLayer(profile, Engine::Npu, Basis::Vendor)) sources.push_back(profile.vendor + "'s figures");
    else if (profile.npuCycles > 0) sources.emplace_back("Delegraph's own model of the NPU");
    if (profile.cpuCycles > 0) sources.emplace_back("the CPU's instruction counts");
    return sources.empty() ? "" : ", by " + join(sources, " and ");
}

Answer withSlowestLayer(Answer answer, const Profile& profile) {
    const auto timeOf = [](const LayerCost& layer) { return layer.measuredMs.value_or(layer.ms); };
    const auto slowest = std::ranges::max_element(profile.layers, {}, timeOf);
    if (slowest == profile.layers.end() || slowest->node.empty()) return answer;
    answer.message +=
        fmt::format(" The slowest layer is {}, on the {}, with {}.", slowest->node,
                    slowest->engine == Engine::Npu || slowest->activity == Activity::Calling ? "NPU" : "CPU",
                    milliseconds(timeOf(*slowest)));
    std::tie(answer.node, answer.origin) = std::pair(slowest->node, slowest->origin);
    return answer;
}

Answer withLargestPeak(Answer answer, const Profile& profile) {
    const auto peak = std::ranges::max_element(profile.peaks, {}, &SramPeak::bytes);
    if (peak == profile.peaks.end() || peak->layer.empty()) return answer;
    answer.message += fmt::format(" The peak is at {}, with {}.", peak->layer, byteSize(peak->bytes));
    std::tie(answer.node, answer.origin) = std::pair(peak->layer, peak->origin);
    return answer;
}

Answer checkSram(const Profile& profile, int64_t budget, const Flow& flow) {
    const std::string needed = capitalized(neededMemoryText(profile.memory));
    if (const auto over = overBudget(profile.memory, budget))
        return withLargestPeak({No, capitalized(*over) + "."}, profile);
    if (profile.isSramKnown) return {Yes, fmt::format("{} of the budget's {}.", needed, byteSize(budget))};
    return {Unknown, fmt::format("{} of the budget's {}, but the NPU's scratch is not known {}.", needed,
                                 byteSize(budget), untilWhen(flow))};
}

Answer checkFlash(const Profile& profile, int64_t budget, const Flow& flow) {
    const std::string size = byteSize(profile.flashBytes);
    if (profile.isFlashKnown && profile.flashBytes <= budget)
        return {Yes, fmt::format("The program takes {} of the {} of flash.", size, byteSize(budget))};
    if (profile.isFlashKnown)
        return {No, fmt::format("The program takes {} of flash, which is {} over the budget.", size,
                                byteSize(profile.flashBytes - budget))};
    const std::string why =
        flow.vendorTool || !flow.delegation.convertedSuffix.empty() ? untilWhen(flow) : "without a .pte";
    return {Unknown, fmt::format("The program takes an estimated {} of the {} of flash, but its size is not known {}.",
                                 size, byteSize(budget), why)};
}

} // namespace

bool isRough(const Profile& profile) {
    double roughMs = 0;
    for (const LayerCost& layer : profile.layers) roughMs += layer.basis == Basis::Rough ? layer.ms : 0;
    return roughMs > profile.knownMs / 5 || !profile.isBounded();
}

std::string timeSentence(const Profile& profile) {
    if (const auto& measured = profile.measured)
        return fmt::format("A measured {}, over {}, with the dump's ticks read as {}", milliseconds(measured->ms),
                           counted(measured->runs, "run"), measured->unitName());
    if (!profile.hardware) return "This target is no particular chip, so its time is not known";
    if (!profile.ms()) {
        const auto unknown = std::ranges::find(profile.layers, Basis::Unknown, &LayerCost::basis);
        return fmt::format("At least an estimated {}{}. The time of {} ({}) is not known",
                           milliseconds(profile.knownMs), sourcesOf(profile), unknown->node, unknown->op);
    }
    if (std::isinf(profile.mostMs))
        return fmt::format("Roughly {} or more, by the NPU's peak rate and the CPU's instruction counts",
                           milliseconds(profile.knownMs));
    return fmt::format("{} {}{}", isRough(profile) ? "Roughly" : "An estimated", milliseconds(profile.knownMs),
                       sourcesOf(profile));
}

Answer checkSpeed(const Profile& profile, const Recipe& recipe, const Flow& flow) {
    const std::string time = timeSentence(profile) + ".", budget = milliseconds(recipe.maxMs);
    if (!profile.hardware && !profile.measured) return {Unknown, time};
    if (recipe.maxMs == 0) return {Unknown, time + " No time budget is set."};
    const auto [least, most] = profile.measured ? std::pair(profile.measured->ms, profile.measured->ms)
                                                : std::pair(profile.leastMs, profile.mostMs);
    const double ms = profile.measured ? profile.measured->ms : profile.knownMs;
    if (most <= recipe.maxMs && (profile.measured || profile.isBounded()))
        return {Yes, fmt::format("{} That is within the budget of {}.", time, budget)};
    if (least > recipe.maxMs)
        return withSlowestLayer(
            {No, fmt::format("{} That is {} over the budget of {}.", time, milliseconds(ms - recipe.maxMs), budget)},
            profile);
    const bool awaitsVendor = flow.vendorTool && profile.vendor.empty() && profile.npuCycles > 0;
    return {Unknown, fmt::format("{} Whether that meets the budget of {} is not known {}.", time, budget,
                                 awaitsVendor ? untilWhen(flow) : "without times from a board")};
}

Answer checkFit(const Profile& profile, const Recipe& recipe, const Flow& flow) {
    if (recipe.memoryBudget == 0 && recipe.flashBudget == 0)
        return {Unknown, capitalized(neededMemoryText(profile.memory)) + ", and no memory budget is set."};
    if (recipe.flashBudget == 0) return checkSram(profile, recipe.memoryBudget, flow);
    Answer flash = checkFlash(profile, recipe.flashBudget, flow);
    if (recipe.memoryBudget == 0) return flash;
    Answer both = checkSram(profile, recipe.memoryBudget, flow);
    if (!both.isNo() && !flash.isYes()) both.status = flash.status;
    both.message += " " + flash.message;
    return both;
}

std::vector<std::string> missedBudgets(const Recipe& recipe, const Assessment& assessment) {
    std::vector<std::string> failures;
    if (recipe.maxMs > 0 && !assessment.fast.isYes()) failures.push_back(assessment.fast.message);
    const bool boundsMemory = recipe.memoryBudget > 0 || recipe.flashBudget > 0;
    if (boundsMemory && !assessment.fits.isYes()) failures.push_back(assessment.fits.message);
    return failures;
}

Assessment assess(const Findings& findings, Answer right, const Result<Profile>& profile) {
    const Compilation& compilation = *findings.compilation;
    const Answer unplanned{Unknown, profile ? "" : capitalized(profile.error().what()) + "."};
    return {.right = std::move(right),
            .fast = profile ? checkSpeed(*profile, compilation.recipe, compilation.flow) : unplanned,
            .fits = profile ? checkFit(*profile, compilation.recipe, compilation.flow) : unplanned,
            .cure = cureSentence(compilation)};
}

Assessment assess(const Findings& findings, Answer right, const VendorRun& vendor) {
    return assess(findings, std::move(right), findings.profileWith(vendor));
}

} // namespace dg
