#include "engine/report/json.h"

#include "engine/tune/auto_cure.h"

namespace dg {

void addCure(Json& json, const Compilation& compilation) {
    if (!compilation.step(StepKind::Annotate)) return;
    const std::vector<std::string> steps = cureStepsOf(compilation);
    const char* withoutChoice = steps.empty() ? "none" : "named";
    json["cure"] = {{"used", compilation.cureChoice ? "auto" : withoutChoice},
                    {"steps", steps},
                    {"message", cureSentence(compilation)}};
    if (const CureChoicePtr& choice = compilation.cureChoice)
        json["cure"].update({{"samples", choice->judgedOn},
                             {"held_out", !choice->heldOut.empty()},
                             {"plain_sqnr_db", choice->plainDb},
                             {"cured_sqnr_db", choice->curedDb}});
}

void addDrift(Json& json, const Drift& drift) {
    if (drift.calls() > 0)
        json["over_time"] = {
            {"calls", drift.calls()}, {"calls_per_point", drift.callsPerPoint()}, {"sqnr_db", drift.decibels()}};
}

Json assessmentJson(const Assessment& assessment) {
    Json json;
    for (const auto& [key, answer] : assessment.answers()) {
        json[key] = {{"status", answer.word()}, {"message", answer.message}};
        if (!answer.node.empty()) json[key]["node"] = answer.node;
    }
    return json;
}

Json figuresJson(const Figures& figures) {
    Json json{{"partitions", figures.placement.partitions},
              {"cpu_ops", figures.placement.cpuOps},
              {"delegated_macs", figures.placement.delegatedMacs},
              {"boundary_bytes", figures.placement.boundaryBytes}};
    if (const auto& cost = figures.cost)
        json.update({{"ms", orNull(cost->ms)},
                     {"npu_cycles", std::llround(cost->npuCycles)},
                     {"cpu_cycles", std::llround(cost->cpuCycles)},
                     {"basis", basisJson(cost->basis)},
                     {"sram_bytes", cost->sramBytes},
                     {"flash_bytes", cost->flashBytes}});
    return json;
}

Json offerJson(const RemedyOffer& offer) {
    Json json{{"name", offer.name},
              {"chosen", offer.chosen},
              {"without", figuresJson(offer.without)},
              {"with", figuresJson(offer.with)}};
    if (!offer.with.accuracy) return json;
    json["without"]["sqnr_db"] = offer.without.accuracy->sqnrDb;
    json["with"]["sqnr_db"] = offer.with.accuracy->sqnrDb;
    json["float_sqnr_db"] = *offer.with.accuracy->floatSqnrDb;
    return json;
}

Json basisJson(Basis basis) {
    constexpr const char* kNames[] = {"unknown", "estimate", "estimate", "vela", "measured"};
    return kNames[static_cast<size_t>(basis)];
}

Json totalsJson(const Profile& profile) {
    const auto cyclesOn = [&](Engine engine, double cycles) {
        const auto isUnknown = [&](const LayerCost& layer) {
            return layer.engine == engine && layer.basis == Basis::Unknown;
        };
        return std::ranges::any_of(profile.layers, isUnknown) ? Json() : Json(std::llround(cycles));
    };
    Json json{{"ms", orNull(profile.ms())},
              {"basis", basisJson(profile.mainBasis())},
              {"rough", profile.basis() == Basis::Rough},
              {"npu_cycles", cyclesOn(Engine::Npu, profile.npuCycles)},
              {"cpu_cycles", cyclesOn(Engine::Cpu, profile.cpuCycles)},
              {"sram_bytes", profile.sramBytes},
              {"sram_is_estimate", !profile.isSramKnown},
              {"flash_bytes", profile.flashBytes},
              {"flash_is_estimate", !profile.isFlashKnown}};
    if (const auto& measured = profile.measured) {
        json["estimated_ms"] = json["ms"];
        json.update({{"ms", measured->ms},
                     {"basis", "measured"},
                     {"runs", measured->runs},
                     {"tick_unit", measured->unitName()}});
    }
    return json;
}

} // namespace dg
