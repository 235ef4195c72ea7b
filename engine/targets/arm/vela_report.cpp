// Reads the summary and the debug database that Vela writes.
#include "engine/formats/pte/payloads.h"
#include "engine/support/text.h"
#include "engine/targets/arm/vela.h"

#include <pugixml.hpp>

#include <cmath>
#include <ranges>

namespace dg::arm {
namespace {

using Record = std::map<std::string, std::string>;
using Records = std::vector<Record>;

std::vector<std::string> fieldsOf(std::string_view line) {
    std::vector<std::string> fields;
    for (const auto field : std::views::split(line, ',')) fields.emplace_back(field.begin(), field.end());
    for (std::string& field : fields) std::erase_if(field, [](char c) { return c == '"' || c == '\r'; });
    return fields;
}

/// Vela escapes nothing, so a row with too many fields has commas in its tensor's name.
Records recordsOf(std::string_view csv) {
    const std::vector<std::string> lines = split(csv, '\n');
    if (lines.empty()) return {};
    const std::vector<std::string> keys = fieldsOf(lines.front());
    Records records;
    for (const std::string& line : lines | std::views::drop(1)) {
        const std::vector<std::string> fields = fieldsOf(line);
        if (fields.size() < keys.size()) continue;
        Record& record = records.emplace_back();
        for (size_t next = 0; const std::string& key : keys) {
            const size_t count = key == "name" ? fields.size() - keys.size() + 1 : 1;
            record[key] = join(std::span(fields).subspan(next, count), ",");
            next += count;
        }
    }
    return records;
}

std::optional<double> figureIn(const Record& record, const std::string& key) {
    const std::optional<double> value = record.contains(key) ? parseNumber(record.at(key)) : std::nullopt;
    return value >= 0 && value < 0x1p50 ? value : std::nullopt;
}

int64_t countIn(const Record& record, const std::string& key) {
    return std::llround(figureIn(record, key).value_or(0));
}

/// Empty if there is none.
Bytes fileBeside(const Path& output, std::string_view part, std::string_view extension) {
    for (const auto& entry : std::filesystem::directory_iterator(output.parent_path()))
        if (entry.path().extension() == extension && entry.path().stem().string().find(part) != std::string::npos)
            return readFile(entry.path());
    return {};
}

class DebugDatabase {
public:
    explicit DebugDatabase(const Bytes& xml) { m_document.load_buffer(xml.data(), xml.size()); }

    PartitionCost cost(const std::vector<std::string>& resultNames) const {
        std::map<std::string, std::string> nameOfSource;
        for (Record& source : table("source"))
            if (const auto index = figureIn(source, "ext_key"); index && *index < std::ssize(resultNames))
                nameOfSource[source["id"]] = resultNames[countIn(source, "ext_key")];

        PartitionCost cost;
        Record peak;
        for (Record& row : table("perf")) {
            cost.operators.push_back({.node = nameOfSource[row["source_id"]],
                                      .cycles = figureIn(row, "op_cycles").value_or(0),
                                      .macs = countIn(row, "mac_count"),
                                      .sramBytes = countIn(row, "staging_usage")});
            if (cost.operators.back().sramBytes > countIn(peak, "staging_usage")) peak = row;
        }
        for (Record& row : table("perf_debug"))
            if (row["id"] == peak["id"]) cost.peakTensors = tensorsLiveAt(countIn(row, "time_index"));
        return cost;
    }

private:
    Records table(const char* name) const {
        return recordsOf(m_document.child("debug").find_child_by_attribute("table", "name", name).child_value());
    }

    /// Of those that share an address, as a tensor and its views do, the largest.
    std::vector<LiveTensor> tensorsLiveAt(int64_t time) const {
        std::map<std::string, LiveTensor> byAddress;
        for (Record& row : table("tensors")) {
            if (row["memory"] != "Sram") continue;
            if (time < countIn(row, "start_time") || time > countIn(row, "end_time")) continue;
            LiveTensor tensor{row["name"], std::strtoll(row["size"].c_str(), nullptr, 16)};
            if (row["usage"] == "OpBuffering") tensor.name = "a buffer of weights";
            if (tensor.name.starts_with('#')) tensor.name = "a temporary";
            if (LiveTensor& known = byAddress[row["start_address"]]; tensor.bytes > known.bytes) known = tensor;
        }
        std::vector<LiveTensor> tensors;
        for (const auto& entry : byAddress) tensors.push_back(entry.second);
        return tensors;
    }

    pugi::xml_document m_document;
};

std::optional<int64_t> bytesUsedIn(const Record& summary, const char* area) {
    const auto kibibytes = figureIn(summary, fmt::format("{}_memory_used", area));
    return kibibytes ? std::optional<int64_t>(std::llround(*kibibytes * 1024)) : std::nullopt;
}

/// A TFLite file has one arena, in DRAM if the mode has a cache in SRAM.
NpuMemory memoryOfTflite(const Record& summary, bool weightsInSram) {
    const int64_t sram = bytesUsedIn(summary, "sram").value_or(0);
    const bool isDedicated =
        summary.contains("feature_map_storage_area") && summary.at("feature_map_storage_area") == "DRAM";
    return {.scratchBytes = isDedicated ? 0 : sram,
            .fastScratchBytes = isDedicated ? sram : 0,
            .weightBytes = weightsInSram ? bytesUsedIn(summary, "on_chip_flash").value_or(0) : 0};
}

std::vector<VendorFigure> figuresOf(const Record& summary, const NpuMemory& memory) {
    std::vector<VendorFigure> figures;
    if (const auto cycles = figureIn(summary, "cycles_total"))
        figures.push_back({"cycles", *cycles, roughCount(std::llround(*cycles)) + " cycles"});
    const auto addBytes = [&](const char* key, const char* name, int64_t bytes) {
        figures.push_back({key, static_cast<double>(bytes), fmt::format("{} {}", byteSize(bytes), name)});
    };
    const auto onChip = bytesUsedIn(summary, "on_chip_flash"), offChip = bytesUsedIn(summary, "off_chip_flash");
    if (const auto sram = bytesUsedIn(summary, "sram")) addBytes("sram_bytes", "SRAM", *sram);
    if (onChip || offChip) addBytes("flash_bytes", "flash", onChip.value_or(0) + offChip.value_or(0));
    if (const auto dram = bytesUsedIn(summary, "dram"); dram > 0) addBytes("dram_bytes", "DRAM", *dram);
    addBytes("scratch_bytes", "scratch", memory.scratchBytes);
    return figures;
}

} // namespace

VendorReport velaReport(const Path& output, std::string_view printed, const std::vector<std::string>& resultNames) {
    const Records rows = recordsOf(asText(fileBeside(output, "summary", ".csv")));
    Record summary = rows.empty() ? Record() : rows.front();
    // Vela reports weights in SRAM as if they were in on-chip flash.
    const bool weightsInSram =
        summary["memory_mode"] == "Sram_Only" || printed.find("const_mem_area from Sram") != std::string_view::npos;
    NpuMemory memory =
        output.extension() == ".tflite" ? memoryOfTflite(summary, weightsInSram) : velaMemory(readFile(output));
    if (!weightsInSram) memory.weightBytes = 0;

    VendorReport report{.figures = figuresOf(summary, memory),
                        .memory = memory,
                        .npuMhz = figureIn(summary, "core_clock").value_or(0) / 1e6};
    if (const auto total = figureIn(summary, "cycles_total")) {
        report.cost = DebugDatabase(fileBeside(output, "debug", ".xml")).cost(resultNames);
        report.cost->otherCycles = *total;
        for (const OperatorCost& each : report.cost->operators) report.cost->otherCycles -= each.cycles;
    }
    return report;
}

} // namespace dg::arm
