#include "engine/report/cards.h"

#include "engine/report/time_tables.h"
#include "engine/support/text.h"

namespace dg {

CardText rightCard(const Answer& right, const Compilation& compilation, const Accuracy* accuracy) {
    // The check stops early, so an evaluation that agrees with it has the better figure.
    const Answer& measured = accuracy && accuracy->right.status == right.status ? accuracy->right : right;
    CardText card{measured.figure.empty() ? (right.isNo() ? "Lost" : "Not known") : measured.figure};
    std::vector<std::string> parts;
    if (accuracy && accuracy->topOne.labelled > 0) {
        const TopOne& top = accuracy->topOne;
        const auto share = [&](int64_t hits) {
            return percent(static_cast<double>(hits) / static_cast<double>(top.labelled));
        };
        card.figure = share(top.rightInProgram) + " top-1";
        parts.push_back("float " + share(top.rightInFloat));
    } else if (!measured.samples.empty()) {
        parts.push_back("on " + measured.samples);
    }
    if (!compilation.cures.empty()) parts.emplace_back("cured");
    if (right.isNo() && right.origin >= 0) {
        const Origin& lost = compilation.model->graph->origin(right.origin);
        parts.push_back("first lost in " + printable(lost.module.empty() ? lost.name : lost.module));
    } else if (!right.isYes() && !right.isNo() && !right.samples.empty()) {
        parts.emplace_back(compilation.recipe.hasUnseenSamples() ? "not enough to say"
                                                                 : "only other samples can say yes");
    }
    card.detail = parts.empty() ? printable(right.message) : join(parts, " · ");
    return card;
}

CardText fastCard(const Result<Profile>& profile, const Recipe& recipe) {
    if (!profile) return {"Not known", printable(profile.error().what())};
    if (timeLabel(*profile).empty()) return {"Not known", "this target is no particular chip"};
    std::vector<std::string> parts{recipe.maxMs > 0 ? "goal " + milliseconds(recipe.maxMs) : "no goal"};
    for (const Engine engine : {Engine::Npu, Engine::Cpu}) {
        double ms = 0;
        for (const LayerCost& layer : profile->layers) {
            if (layer.engine != engine) continue;
            ms += layer.ms;
        }
        if (ms == 0 || profile->measured) continue;
        const bool isVendors = engine == Engine::Npu && !profile->vendor.empty();
        parts.push_back(
            fmt::format("{} {}{}", engineName(engine), milliseconds(ms), isVendors ? " by " + profile->vendor : ""));
    }
    parts.emplace_back(profile->measured ? "measured on your board" : (isRough(*profile) ? "rough" : "estimated"));
    return {timeLabel(*profile), join(parts, " · ")};
}

CardText fitsCard(const Result<Profile>& profile, const Recipe& recipe) {
    if (!profile) return {"Not known", printable(profile.error().what())};
    const std::string budget = recipe.memoryBudget > 0 ? "budget " + byteSize(recipe.memoryBudget) : "no budget";
    return {(profile->isSramKnown ? "" : "≈ ") + byteSize(profile->sramBytes) + " SRAM",
            budget + " · " + flashText(*profile) +
                (recipe.flashBudget > 0 ? " of " + byteSize(recipe.flashBudget) : "")};
}

} // namespace dg
