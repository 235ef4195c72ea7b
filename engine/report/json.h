#pragma once

#include "engine/cost/summary.h"
#include "engine/tune/assessment.h"
#include "engine/tune/auto_cure.h"

#include <nlohmann/json.hpp>

// What the files that write JSON share.

namespace dg {

using Json = nlohmann::ordered_json;

constexpr int kReportFormat = 1;

inline std::string printed(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"; }

template <class Range, class Describe> Json listOf(const Range& items, Describe describe) {
    Json list = Json::array();
    for (const auto& item : items) list.push_back(describe(item));
    return list;
}

/// Nothing is added where Delegraph chose no scales.
inline void addCure(Json& json, const Compilation& compilation) {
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

inline Json assessmentJson(const Assessment& assessment) {
    Json json;
    for (const auto& [key, answer] : assessment.answers()) {
        json[key] = {{"status", answer.word()}, {"message", answer.message}};
        if (!answer.node.empty()) json[key]["node"] = answer.node;
    }
    return json;
}

inline Json figuresJson(const Figures& figures) {
    return {{"partitions", figures.placement.partitions},
            {"cpu_ops", figures.placement.cpuOps},
            {"delegated_macs", figures.placement.delegatedMacs},
            {"boundary_bytes", figures.placement.boundaryBytes}};
}

} // namespace dg
