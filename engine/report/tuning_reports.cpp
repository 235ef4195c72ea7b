#include "engine/report/tuning_reports.h"

#include "engine/report/json.h"
#include "engine/support/text.h"

#include <cmath>

namespace dg {
namespace {

/// Even the vendor's time is an estimate; this marks what only our own models or the search's few samples say.
std::string markUnlessConfirmed(bool isConfirmed, const std::string& figure) {
    return isConfirmed ? figure : "≈ " + figure;
}

std::string timeText(const TuningPoint& point) {
    return point.cost.ms ? markUnlessConfirmed(point.assessment.has_value(), milliseconds(*point.cost.ms)) : "unknown";
}

std::string bytesText(const TuningPoint& point, int64_t bytes) {
    return markUnlessConfirmed(point.assessment && point.cost.basis == Basis::Vendor, byteSize(bytes));
}

std::string accuracyOf(const TuningPoint& point) {
    if (!point.rightness) return markUnlessConfirmed(false, decibels(point.sqnrDb));
    const std::optional<TopOneDrop>& drop = point.rightness->topOne;
    if (!drop) return decibels(point.rightness->sqnrDb);
    return fmt::format("top-1 {}{:.1f} points{}", drop->points < 0 ? "+" : "−", std::fabs(drop->points),
                       drop->isLabelled ? "" : " by estimate");
}

std::string gainText(const EditGain& gain) {
    constexpr double kLeastDb = 0.05, kLeastMs = 0.0005;
    const auto signOf = [](double change) { return change < 0 ? "−" : "+"; };
    std::vector<std::string> parts;
    if (std::fabs(gain.decibels) >= kLeastDb)
        parts.push_back(signOf(gain.decibels) + decibels(std::fabs(gain.decibels)));
    if (std::fabs(gain.ms.value_or(0)) >= kLeastMs)
        parts.push_back(signOf(*gain.ms) + milliseconds(std::fabs(*gain.ms)));
    for (const auto& [bytes, name] : {std::pair(gain.sramBytes, "SRAM"), {gain.flashBytes, "flash"}})
        if (bytes != 0)
            parts.push_back(
                fmt::format("{}{} of {}", signOf(static_cast<double>(bytes)), byteSize(std::abs(bytes)), name));
    return parts.empty() ? "next to nothing" : join(parts, " · ");
}

std::string goalsText(const TuningPoint& point) {
    if (point.unmet.empty()) return "met";
    if (!point.assessment) return "not confirmed";
    std::vector<std::string> missed;
    for (const auto& [answer, word] : {std::pair(point.assessment->right, "accuracy"),
                                       {point.assessment->fast, "time"},
                                       {point.assessment->fits, "memory"}})
        if (answer.isNo()) missed.emplace_back(word);
    if (missed.empty()) return point.isConfirmed() ? "not shown" : "not confirmed";
    return "misses " + join(missed, ", ");
}

const char* stateWord(Tuning::State state) {
    constexpr const char* kWords[] = {"running", "done", "out_of_time", "stopped"};
    return kWords[static_cast<size_t>(state)];
}

Json editJson(const TunedEdit& edit) {
    Json json{{"text", edit.text}, {"buys", nullptr}};
    if (const auto& gain = edit.gain)
        json["buys"] = {{"sqnr_db", gain->decibels},
                        {"ms", orNull(gain->ms)},
                        {"sram_bytes", gain->sramBytes},
                        {"flash_bytes", gain->flashBytes}};
    return json;
}

Json pointJson(const TuningPoint& point, const Path& folder) {
    Json json{{"target", point.recipe.target},
              {"met", point.unmet.empty()},
              {"unmet", point.unmet},
              {"confirmed", point.isConfirmed()},
              {"trade_off", point.isTradeOff},
              {"search_sqnr_db", point.sqnrDb},
              {"ms", orNull(point.cost.ms)},
              {"npu_cycles", point.cost.npuCycles},
              {"cpu_cycles", point.cost.cpuCycles},
              {"basis", basisJson(point.cost.basis)},
              {"sram_bytes", point.cost.sramBytes},
              {"flash_bytes", point.cost.flashBytes}};
    if (const auto& found = point.rightness) {
        json["samples"] = found->samples;
        json["sqnr_db"] = found->sqnrDb;
        if (found->topOne)
            json["top1_drop"] = {{"points", found->topOne->points}, {"labelled", found->topOne->isLabelled}};
    }
    if (point.assessment) json["assessment"] = assessmentJson(*point.assessment);
    json["edits"] = listOf(point.edits, editJson);
    json["recipe"] = Json::parse(recipeText(point.recipe, folder));
    return json;
}

} // namespace

std::string tuningHeadline(const Tuning& tuning) {
    const std::string effort = fmt::format("{} in {:.0f} s", counted(tuning.trials, "trial"), tuning.seconds);
    const bool isMet = tuning.meetsGoals();
    if (tuning.state == Tuning::State::Running)
        return fmt::format("{}. {} so far.", isMet ? "A recipe meets the goals" : "Searching", effort);
    const char* ending = tuning.state == Tuning::State::Stopped
                             ? "Stopped after"
                             : (tuning.state == Tuning::State::OutOfTime ? "The time ran out after" : "It took");
    return fmt::format("{}. {} {}.", isMet ? "The goals are met" : "No recipe was found to meet the goals", ending,
                       effort);
}

std::string pointTitle(const Tuning& tuning, size_t index) {
    const TuningPoint& point = tuning.points[index];
    std::string title = point.summary.empty() ? "your recipe" : point.summary;
    if (tuning.hasSeveralTargets) title = fmt::format("{}: {}", point.recipe.target, title);
    if (index != tuning.bestIndex) return title;
    return (point.unmet.empty() ? "best: " : "nearest: ") + title;
}

std::string pointText(const TuningPoint& point) {
    return fmt::format("{}{} · {} of SRAM · {} of flash", point.cost.ms ? timeText(point) + " · " : "",
                       accuracyOf(point), bytesText(point, point.cost.sramBytes),
                       bytesText(point, point.cost.flashBytes));
}

Table editTable(const TuningPoint& point) {
    Table table{{"Edit", "What it buys, by estimate"}, {}};
    for (const TunedEdit& edit : point.edits)
        table.rows.push_back({printable(edit.text), edit.gain ? gainText(*edit.gain) : ""});
    return table;
}

std::vector<size_t> choicesIn(const Tuning& tuning) {
    std::vector<size_t> choices;
    for (size_t i = 0; i < tuning.points.size(); ++i)
        if (const TuningPoint& point = tuning.points[i];
            point.isUsers || point.isBestForTarget || (point.isTradeOff && point.isConfirmed()))
            choices.push_back(i);
    std::ranges::stable_sort(choices, {}, [&](size_t i) { return tuning.points[i].time; });
    return choices;
}

Table choiceTable(const Tuning& tuning) {
    Table table{{"Recipe", "Time", "Accuracy", "SRAM", "Flash", "Goals"}, {}};
    for (const size_t i : choicesIn(tuning)) {
        const TuningPoint& point = tuning.points[i];
        table.rows.push_back({pointTitle(tuning, i), timeText(point), accuracyOf(point),
                              bytesText(point, point.cost.sramBytes), bytesText(point, point.cost.flashBytes),
                              goalsText(point)});
    }
    return table;
}

std::string tuningText(const Tuning& tuning) {
    const TuningPoint& best = tuning.best();
    std::string text =
        fmt::format("{}\n{} for {}: {}\n\n", tuningHeadline(tuning), tuning.meetsGoals() ? "The best" : "The nearest",
                    best.recipe.target, pointText(best));
    text += best.edits.empty() ? "That is your recipe, as it is.\n" : tableText(editTable(best));
    text += "\n" + tableText(choiceTable(tuning));
    text += fmt::format("A figure after ≈ is from Delegraph's own models, or from the search's {}.\n",
                        counted(tuning.searchSamples, "calibration sample"));
    return best.assessment ? text + "\n" + assessmentText(*best.assessment) : text;
}

std::string tuningJson(const Tuning& tuning, const Path& folder) {
    const TuningPoint& best = tuning.best();
    Json json{{"format", kReportFormat},
              {"met", tuning.meetsGoals()},
              {"unmet", best.unmet},
              {"state", stateWord(tuning.state)},
              {"seconds", tuning.seconds},
              {"trials", tuning.trials},
              {"search_samples", tuning.searchSamples},
              {"best", pointJson(best, folder)}};
    if (best.assessment) json["assessment"] = assessmentJson(*best.assessment);
    json["points"] = listOf(tuning.points, [&](const TuningPoint& point) { return pointJson(point, folder); });
    return printed(json);
}

} // namespace dg
