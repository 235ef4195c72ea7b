#pragma once

#include "engine/accuracy/drift.h"
#include "engine/cost/summary.h"
#include "engine/tune/assessment.h"
#include "engine/tune/remedy_offers.h"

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

template <class T> Json orNull(const std::optional<T>& value) { return value ? Json(*value) : Json(); }

/// Nothing is added where Delegraph chose no scales.
void addCure(Json& json, const Compilation& compilation);
/// Nothing is added for a model without state.
void addDrift(Json& json, const Drift& drift);
Json assessmentJson(const Assessment& assessment);
Json figuresJson(const Figures& figures);
Json offerJson(const RemedyOffer& offer);
/// A rough figure is an estimate too.
Json basisJson(Basis basis);
Json totalsJson(const Profile& profile);

} // namespace dg
