#include "engine/report/profile_reports.h"

#include "engine/report/json.h"
#include "engine/report/time_tables.h"
#include "engine/support/text.h"

namespace dg {
namespace {

Json costJson(const Profile& profile, const LayerCost& layer) {
    const bool isKnown = layer.basis != Basis::Unknown;
    Json json{{"module", layer.module},
              {"engine", lowercase(engineName(layer.engine))},
              {"cycles", isKnown ? Json(std::llround(layer.cycles)) : Json()},
              {"ms", isKnown ? Json(layer.ms) : Json()},
              {"basis", basisJson(layer.basis)},
              {"rough", layer.basis == Basis::Rough},
              {"macs", layer.macs},
              {"mac_use", orNull(profile.macUse(layer))},
              {"sram_bytes", layer.sramBytes}};
    if (!layer.measuredMs) return json;
    const Json cycles =
        profile.hardware ? Json(std::llround(*layer.measuredMs * profile.hardware->cpuClockMhz() * 1000)) : Json();
    json.update({{"estimated_cycles", json["cycles"]}, {"estimated_ms", json["ms"]}});
    json.update({{"cycles", cycles}, {"ms", *layer.measuredMs}, {"basis", "measured"}, {"rough", false}});
    return json;
}

Json layerJson(const Profile& profile, const LayerCost& layer) {
    constexpr const char* kKinds[] = {"op", "conversion", "layout", "call"};
    Json json{{"node", layer.node}, {"op", layer.op}, {"kind", kKinds[static_cast<size_t>(layer.activity)]}};
    json.update(costJson(profile, layer));
    json["call"] = layer.call;
    if (layer.reorderingCycles > 0) json["layout_cycles"] = std::llround(layer.reorderingCycles);
    for (const auto& [name, amount] : layer.terms) json["terms"][name] = amount;
    return json;
}

Json callJson(const Profile& profile, const CallCost& call) {
    Json json{{"node", call.node}, {"engine", lowercase(engineName(call.engine))}};
    if (profile.hardware) json.update({{"start_ms", call.startMs}, {"ms", call.ms}});
    if (call.measuredMs) json["measured_ms"] = *call.measuredMs;
    return json;
}

Json peakJson(const SramPeak& peak) {
    const auto tensorJson = [](const LiveTensor& tensor) {
        return Json{{"name", tensor.name}, {"bytes", tensor.bytes}};
    };
    return {{"of", peak.engine == Engine::Cpu ? "arena" : "scratch"},
            {"node", peak.layer},
            {"bytes", peak.bytes},
            {"tensors", listOf(peak.tensors, tensorJson)}};
}

} // namespace

std::string profileText(const ProfileReport& report, bool isWhole) {
    constexpr size_t kLayers = 15, kModules = 8;
    const Profile& profile = report.profile;
    std::string text = fmt::format("{}: {}\n", report.target, headlineOf(profile));
    const auto add = [&](const Table& table) { text += table.rows.empty() ? "" : "\n" + tableText(table); };
    add(activityTable(profile));
    if (profile.hardware || profile.measured) {
        add(layerTimeTable(profile, isWhole ? profile.layers : slowestLayers(profile, kLayers)));
        if (!isWhole && profile.layers.size() > kLayers)
            text += fmt::format("… and {} more; --all lists them in running order.\n", profile.layers.size() - kLayers);
    }
    std::vector<LayerCost> modules = modulesOf(profile, report.moduleDepth);
    if (!isWhole) modules.resize(std::min(modules.size(), kModules));
    const auto isNamed = [](const LayerCost& module) { return !module.module.empty(); };
    if (profile.hardware && std::ranges::any_of(modules, isNamed)) add(moduleTimeTable(profile, modules));
    if (isWhole) add(callTable(profile));
    add(peakTable(profile));
    if (report.offers)
        text += report.offers->empty() ? "\nNo remedy applies.\n" : "\n" + tableText(remedyTable(*report.offers));
    return text + "\n" + assessmentText(report.assessment);
}

std::string profileJson(const ProfileReport& report) {
    const Profile& profile = report.profile;
    Json json{{"format", kReportFormat}, {"target", report.target}, {"assessment", assessmentJson(report.assessment)}};
    json.update(totalsJson(profile));
    if (const auto& hardware = profile.hardware)
        json["hardware"] = {{"cpu_core", hardware->core.name},
                            {"cpu_mhz", hardware->cpuClockMhz()},
                            {"npu_mhz", hardware->npuMhz > 0 ? Json(hardware->npuMhz) : Json()}};
    json["layers"] = listOf(profile.layers, [&](const LayerCost& layer) { return layerJson(profile, layer); });
    json["modules"] = listOf(modulesOf(profile, report.moduleDepth),
                             [&](const LayerCost& module) { return costJson(profile, module); });
    json["calls"] = listOf(profile.calls, [&](const CallCost& call) { return callJson(profile, call); });
    json["peaks"] = listOf(profile.peaks, peakJson);
    if (report.offers) json["remedies"] = listOf(*report.offers, offerJson);
    return printed(json);
}

} // namespace dg
