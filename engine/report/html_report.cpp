#include "engine/report/accuracy_tables.h"
#include "engine/report/documents.h"
#include "engine/report/memory_tables.h"
#include "engine/report/time_tables.h"
#include "engine/support/text.h"
#include "engine/tune/assessment.h"

#include <algorithm>

namespace dg {
namespace {

constexpr const char* kHead = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #202124; max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
h1 { margin-bottom: 0; overflow-wrap: anywhere } h2 { margin-top: 2rem; font-size: 1.15rem } .lead { color: #5f6368; margin-top: .2rem }
table { border-collapse: collapse; width: 100%; font-size: 14px }
th, td { text-align: left; vertical-align: top; padding: .3rem .8rem .3rem 0; border-bottom: 1px solid #e3e5e8 }
td:first-child { overflow-wrap: break-word; max-width: 18rem } th { color: #5f6368; font-weight: 600 }
td.short, th { white-space: nowrap }
.warning { background: #fbf0e7; border-left: 3px solid #c2590a; padding: .4rem .8rem }
.assessment { display: grid; grid-template-columns: repeat(auto-fit, minmax(16rem, 1fr)); gap: .8rem; overflow-wrap: anywhere }
.assessment div { background: #f6f7f8; border-top: 3px solid #9aa0a6; padding: .6rem .8rem }
.assessment .yes { background: #e9f6f2; border-color: #23a58b } .assessment .no { background: #fcebea; border-color: #c5221f }
svg { display: block; margin: auto; max-width: 100%; height: auto }
</style>
)";

std::string section(std::string_view title, const Table& table) {
    if (table.rows.empty()) return {};
    const auto row = [](const std::vector<std::string>& cells, const char* tag) {
        return "<tr>" +
               join(cells, "",
                    [&](const std::string& cell) {
                        return fmt::format("<{0}{2}>{1}</{0}>", tag, asMarkup(cell),
                                           cell.size() < 24 ? " class=\"short\"" : "");
                    }) +
               "</tr>\n";
    };
    return fmt::format("<h2>{}</h2>\n<table>{}{}</table>\n", title, row(table.columns, "th"),
                       join(table.rows, "", [&](const auto& cells) { return row(cells, "td"); }));
}

std::string accuracySections(const Compilation& compilation, Result<Accuracy> accuracy) {
    if (!accuracy) return section("Accuracy", {{"Not simulated"}, {{accuracy.error().what()}}});
    // The page starts with the warnings about calibration. Only the layers that lose most are listed.
    constexpr size_t kLayers = 10;
    std::erase_if(accuracy->warnings,
                  [](const Warning& warning) { return warning.kind == Warning::Kind::Calibration; });
    std::ranges::stable_sort(accuracy->layers, {}, [](const LayerAccuracy& layer) { return layer.own.sqnrDb(); });
    accuracy->layers.resize(std::min(accuracy->layers.size(), kLayers));
    return section(asMarkup("Accuracy: " + headlineOf(*accuracy)), layerTable(*accuracy, *compilation.model->graph)) +
           section("Warnings about accuracy", warningTable(accuracy->warnings));
}

std::string warningOf(std::string_view text) { return fmt::format("<p class=\"warning\">{}</p>\n", asMarkup(text)); }

std::string assessmentCards(const Assessment& assessment) {
    const auto card = [](const std::vector<std::string>& row) {
        return fmt::format("<div class=\"{1}\"><b>{0}: {1}</b><br>{2}</div>", row[0], row[1], asMarkup(row[2]));
    };
    return fmt::format("<div class=\"assessment\">{}</div>\n", join(assessmentTable(assessment).rows, "\n", card));
}

std::string timeSections(const Profile& profile) {
    constexpr size_t kLayers = 15;
    if (!profile.hardware) return {};
    return section(asMarkup("Time: " + headlineOf(profile)), activityTable(profile)) +
           section("The slowest layers", layerTimeTable(profile, slowestLayers(profile, kLayers))) +
           section("Peaks of SRAM", peakTable(profile));
}

/// Steps run to the right, and addresses upwards.
std::string arenaSvg(const MemoryUse& memory) {
    const auto rect = [&](const MemoryBlock& block) {
        return fmt::format(
            R"(<rect x="{}" y="{}" width="{}" height="{}" vector-effect="non-scaling-stroke"><title>{}: {}</title></rect>)",
            block.first, memory.arenaBytes - block.offset - block.size, block.last - block.first + 1, block.size,
            asMarkup(block.name), byteSize(block.size));
    };
    return fmt::format(
        R"(<svg viewBox="0 0 {} {}" preserveAspectRatio="none" style="width: 100%; height: 12rem; background: #f6f7f8" fill="#bfe3dc" stroke="#23a58b">{}</svg>)",
        memory.steps, memory.arenaBytes, join(memory.blocks, "\n", rect));
}

std::string memorySections(const Findings& findings) {
    const Compilation& compilation = *findings.compilation;
    const Result<pte::Plan>& plan = findings.deployment;
    if (!plan) return "<h2>Memory</h2>\n" + warningOf(plan.error().what());
    std::string html =
        fmt::format("<h2>Memory</h2>\n<p>{}</p>\n{}\n", headlineOf(plan->memory), arenaSvg(plan->memory));

    for (const std::string& obstacle : plan->obstacles) html += warningOf("No .pte can be written: " + obstacle);
    return html +
           fmt::format("<p>Kernels to link: <code style=\"overflow-wrap: anywhere\">{}</code></p>\n",
                       asMarkup(kernelListOf(plan->memory))) +
           section("Inputs and outputs", boundaryTable(compilation.result(), plan->memory.dimOrders));
}

Table recipeTable(const Compilation& compilation) {
    Table table{{"Setting", "Value"}};
    for (const auto& [key, value] : compilation.options)
        if (!value.empty()) table.rows.push_back({key, namesFile(key) ? Path(value).filename().string() : value});
    for (const Override& entry : overridesOf(compilation.recipe)) table.rows.push_back({"override", entry.text});
    return table;
}

} // namespace

std::string htmlReport(const Findings& findings, const ReportPage& page) {
    const Compilation& compilation = *findings.compilation;
    std::string html = kHead;
    html += fmt::format("<title>{0}</title></head><body>\n<h1>{0}</h1>\n<p class=\"lead\">{1} · {2}</p>\n",
                        asMarkup(compilation.model->path.filename().string()), asMarkup(compilation.target.title),
                        findings.summary.headline());
    html += assessmentCards(page.assessment);
    if (!page.assessment.cure.empty()) html += fmt::format("<p>Cure: {}</p>\n", page.assessment.cure);
    for (const Warning& warning : compilation.warnings()) html += warningOf(warning.message);
    html += section("Blockers", blockerTable(findings, page.offers));
    html += section("Remedies", remedyTable(page.offers));
    html += section("Partitions", partitionTable(findings));
    html += accuracySections(compilation, page.accuracy);
    if (page.profile) html += timeSections(*page.profile);
    html += memorySections(findings);
    html += section("CPU ops", cpuOpTable(findings));
    html += section("Recipe", recipeTable(compilation));
    return html + "<h2>Graph</h2>\n" + page.graphSvg + "</body></html>\n";
}

} // namespace dg
