#pragma once

#include "engine/report/tables.h"
#include "engine/search/tuning.h"

// What a search for a recipe has found, as tables, text and JSON.
namespace dg {

/// "The goals are met, after 412 trials in 48 s."
std::string tuningHeadline(const Tuning& tuning);
/// "best: cured, channels-last"
std::string pointTitle(const Tuning& tuning, size_t index);
/// "21.3 ms · top-1 −0.8 points · 1.2 MB of SRAM · 2.4 MB of flash", with ≈ before what is not confirmed.
std::string pointText(const TuningPoint& point);
/// A row for each of its edits, with what that buys.
Table editTable(const TuningPoint& point);

/// The user's own recipe, the best for each target, and the confirmed trade-offs, as indices of points.
std::vector<size_t> choicesIn(const Tuning& tuning);
/// A row for each of those.
Table choiceTable(const Tuning& tuning);

std::string tuningText(const Tuning& tuning);
/// The recipes' paths start at `folder`.
std::string tuningJson(const Tuning& tuning, const Path& folder);

} // namespace dg
