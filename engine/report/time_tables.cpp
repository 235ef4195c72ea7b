#include "engine/report/time_tables.h"

#include "engine/accuracy/error_sums.h"
#include "engine/support/text.h"

#include <cmath>

namespace dg {
namespace {

std::string cycleCount(double cycles) { return roughCount(std::llround(cycles)); }
std::string shareOf(const Profile& profile, double ms) {
    return profile.knownMs > 0 ? percent(ms / profile.knownMs) : "";
}
std::string sizeText(int64_t bytes, bool isKnown) { return (isKnown ? "" : "about ") + byteSize(bytes); }

const std::vector<std::string> kCostColumns{"Runs on", "Time", "Share", "Cycles", "MAC use", "SRAM", "Basis"};

std::vector<std::string> costCells(const Profile& profile, const LayerCost& layer) {
    const bool isKnown = layer.basis != Basis::Unknown;
    const std::optional<double> use = profile.macUse(layer);
    return {engineName(layer.engine),
            isKnown ? milliseconds(layer.ms) : "",
            isKnown ? shareOf(profile, layer.ms) : "",
            isKnown ? cycleCount(layer.cycles) : "",
            use ? fmt::format("{:.0f}%", 100 * *use) : "",
            layer.sramBytes > 0 ? byteSize(layer.sramBytes) : "",
            basisName(profile, layer.basis)};
}

template <class T> std::vector<T> joined(std::vector<T> first, const std::vector<T>& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

/// One name for what PyTorch and TFLite call an op.
std::string kindOf(const LayerCost& layer) {
    if (layer.engine == Engine::Cpu && layer.activity != Activity::Computing) return "Q, DQ and calls";
    const std::string op = lowercase(layer.op);
    constexpr std::pair<const char*, const char*> kKinds[] = {{"conv", "convolutions"},
                                                              {"linear", "linear layers"},
                                                              {"fully", "linear layers"},
                                                              {"addmm", "linear layers"},
                                                              {"pool", "pools and means"},
                                                              {"mean", "pools and means"},
                                                              {"transpose", "transposes"},
                                                              {"permute", "transposes"},
                                                              {"quantize", "Q, DQ and calls"},
                                                              {"add", "sums"},
                                                              {"mul", "products"},
                                                              {"softmax", "softmax"}};
    for (const auto& [part, kind] : kKinds)
        if (op.find(part) != std::string::npos) return kind;
    return "other ops";
}

} // namespace

const char* engineName(Engine engine) { return engine == Engine::Npu ? "NPU" : "CPU"; }

std::string basisName(const Profile& profile, Basis basis) {
    constexpr const char* kNames[] = {"unknown", "rough", "estimate", "", "measured"};
    return basis == Basis::Vendor ? profile.vendor : kNames[static_cast<size_t>(basis)];
}

std::string timeLabel(const Profile& profile) {
    if (profile.measured) return milliseconds(profile.measured->ms);
    return profile.hardware ? (std::isinf(profile.mostMs) ? "≥ " : "≈ ") + milliseconds(profile.knownMs) : "";
}

std::string flashText(const Profile& profile) { return "flash " + sizeText(profile.flashBytes, profile.isFlashKnown); }

std::string headlineOf(const Profile& profile) {
    std::vector<std::string> parts;
    if (profile.measured) parts.push_back(milliseconds(profile.measured->ms) + " measured");
    if (!profile.hardware) parts.emplace_back("Time unknown");
    else if (std::isinf(profile.mostMs))
        parts.push_back(fmt::format("At least about {}", milliseconds(profile.knownMs)));
    else parts.push_back(milliseconds(profile.knownMs) + " estimated");
    if (profile.npuCycles > 0)
        parts.push_back(
            fmt::format("NPU {} cycles at {:g} MHz", cycleCount(profile.npuCycles), profile.hardware->npuMhz));
    if (profile.cpuCycles > 0)
        parts.push_back(fmt::format("{} {} at {:g} MHz", profile.hardware->core.name, cycleCount(profile.cpuCycles),
                                    profile.hardware->cpuClockMhz()));
    parts.push_back("SRAM " + sizeText(profile.sramBytes, profile.isSramKnown));
    parts.push_back(flashText(profile));
    return join(parts, " · ");
}

std::vector<LayerCost> slowestLayers(const Profile& profile, size_t most) {
    std::vector<LayerCost> layers = profile.layers;
    std::ranges::stable_sort(layers, std::greater(),
                             [](const LayerCost& layer) { return layer.measuredMs.value_or(layer.ms); });
    layers.resize(std::min(most, layers.size()));
    return layers;
}

Table layerTimeTable(const Profile& profile, const std::vector<LayerCost>& layers) {
    Table table{joined({"Layer", "Op"}, kCostColumns)};
    if (profile.measured) table.columns.emplace_back("Measured");
    table.columns.emplace_back("Module");
    for (const LayerCost& layer : layers) {
        auto& row = table.rows.emplace_back(
            joined({layer.node.empty() ? "(no layer)" : layer.node, layer.op}, costCells(profile, layer)));
        if (profile.measured) row.push_back(layer.measuredMs ? milliseconds(*layer.measuredMs) : "");
        row.push_back(layer.module);
    }
    return table;
}

Table moduleTimeTable(const Profile& profile, const std::vector<LayerCost>& modules) {
    Table table{joined({"Module"}, kCostColumns)};
    for (const LayerCost& module : modules)
        table.rows.push_back(
            joined({module.module.empty() ? "(outside any)" : module.module}, costCells(profile, module)));
    return table;
}

Table activityTable(const Profile& profile) {
    constexpr std::pair<Activity, const char*> kActivities[] = {{Activity::Computing, "The model's ops"},
                                                                {Activity::Converting, "Q and DQ"},
                                                                {Activity::Reordering, "Layout changes"},
                                                                {Activity::Calling, "Calling the NPU"}};
    Table table{{"Work", "Runs on", "Time", "Share"}};
    for (const Engine engine : {Engine::Npu, Engine::Cpu})
        for (const auto& [activity, name] : kActivities)
            if (const double ms = profile.msOf(engine, activity); ms > 0)
                table.rows.push_back({name, engineName(engine), milliseconds(ms), shareOf(profile, ms)});
    return table;
}

Table callTable(const Profile& profile) {
    Table table{{"Call", "Runs on", "Starts at", "Time"}};
    if (profile.measured) table.columns.emplace_back("Measured");
    for (const CallCost& call : profile.calls) {
        const auto estimated = [&](double ms) { return profile.hardware ? milliseconds(ms) : ""; };
        table.rows.push_back({call.node, engineName(call.engine), estimated(call.startMs), estimated(call.ms)});
        if (call.measuredMs) table.rows.back().push_back(milliseconds(*call.measuredMs));
    }
    return table;
}

Table peakTable(const Profile& profile) {
    constexpr size_t kTensorsNamed = 4;
    Table table{{"Peak of", "At", "Size", "Tensors"}};
    for (const SramPeak& peak : profile.peaks) {
        const auto named = std::span(peak.tensors).first(std::min(peak.tensors.size(), kTensorsNamed));
        std::string tensors = join(named, ", ", [](const LiveTensor& tensor) {
            return fmt::format("{} ({})", tensor.name, byteSize(tensor.bytes));
        });
        if (named.size() < peak.tensors.size())
            tensors += fmt::format(", and {} more", peak.tensors.size() - named.size());
        const bool isArena = peak.engine == Engine::Cpu;
        table.rows.push_back({isArena ? "The arena" : "The NPU's scratch", peak.layer,
                              sizeText(peak.bytes, isArena || !profile.vendor.empty()), tensors});
    }
    return table;
}

Table profileComparisonTable(const Comparison& comparison, const std::string& leftTitle,
                             const std::string& rightTitle) {
    const auto cellsOf = [](const Comparison::Side& side) -> std::vector<std::string> {
        const Profile& profile = *side.profile;
        const auto isUnknown = [](const LayerCost& layer) { return layer.basis == Basis::Unknown; };
        const auto unknown = std::ranges::count_if(profile.layers, isUnknown);
        return {side.target,
                milliseconds(profile.knownMs) +
                    (unknown > 0 ? fmt::format(", and {}", counted(unknown, "CPU op")) : ""),
                cycleCount(profile.npuCycles),
                cycleCount(profile.cpuCycles),
                sizeText(profile.sramBytes, profile.isSramKnown),
                sizeText(profile.flashBytes, profile.isFlashKnown)};
    };
    const auto left = cellsOf(comparison.left), right = cellsOf(comparison.right);
    Table table{{"Figure", leftTitle, rightTitle}};
    for (size_t i = 0; const char* name : {"Target", "Estimated time", "NPU cycles", "CPU cycles", "SRAM", "Flash"}) {
        table.rows.push_back({name, left[i], right[i]});
        ++i;
    }
    return table;
}

Table timeByOpTable(const Comparison& comparison, const std::string& leftTitle, const std::string& rightTitle) {
    struct Times {
        std::string kind;
        double left = 0, right = 0;
    };
    std::map<std::string, Times> byKind;
    for (const auto& [side, time] : {std::pair(&comparison.left, &Times::left), {&comparison.right, &Times::right}}) {
        for (const LayerCost& layer : side->profile->layers) {
            const double reordering = layer.cycles > 0 ? layer.ms * layer.reorderingCycles / layer.cycles : 0;
            const bool onlyReorders = layer.activity == Activity::Reordering;
            byKind[onlyReorders ? "transposes" : kindOf(layer)].*time += layer.ms - reordering;
            byKind["transposes"].*time += reordering;
        }
    }
    std::vector<Times> rows;
    for (const auto& [kind, times] : byKind)
        if (times.left + times.right > 0) rows.push_back({kind, times.left, times.right});
    std::ranges::stable_sort(rows, std::greater(), [](const Times& row) { return std::fabs(row.left - row.right); });
    Table table{{"Work", leftTitle, rightTitle}};
    for (const Times& row : rows)
        table.rows.push_back({capitalized(row.kind), milliseconds(row.left), milliseconds(row.right)});
    return table;
}

} // namespace dg
