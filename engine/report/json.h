#pragma once

#include "engine/cost/summary.h"
#include "engine/tune/assessment.h"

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
