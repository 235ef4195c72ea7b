#include "engine/support/text.h"
#include "engine/targets/arm/arm.h"

#include <charconv>
#include <cmath>
#include <fstream>
#include <sstream>

namespace dg::arm {
namespace {

/// Vela's summary is a CSV file of one row. Its fields hold no commas.
std::map<std::string, double> velaSummary(const Path& folder) {
    std::map<std::string, double> summary;
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
        if (entry.path().extension() != ".csv") continue;
        std::ifstream file(entry.path());
        std::string header, row;
        std::getline(std::getline(file, header), row);
        std::erase(header, '\r');
        std::istringstream keys(header), values(row);
        for (std::string key, value; std::getline(keys, key, ',') && std::getline(values, value, ',');)
            std::from_chars(value.data(), value.data() + value.size(), summary[key]);
    }
    return summary;
}

std::vector<Figure> velaFigures(const Path& folder) {
    auto summary = velaSummary(folder);
    if (!summary.contains("cycles_total")) return {};
    const double cycles = summary["cycles_total"];
    std::vector<Figure> figures{{"cycles", cycles, roughCount(std::llround(cycles)) + " cycles"}};
    const auto addMemory = [&](const char* key, const char* name, double kibibytes) {
        figures.push_back(
            {key, std::round(kibibytes * 1024), fmt::format("{} {}", byteSize(std::llround(kibibytes * 1024)), name)});
    };
    addMemory("sram_bytes", "SRAM", summary["sram_memory_used"]);
    addMemory("flash_bytes", "flash", summary["on_chip_flash_memory_used"] + summary["off_chip_flash_memory_used"]);
    if (summary["dram_memory_used"] > 0) addMemory("dram_bytes", "DRAM", summary["dram_memory_used"]);
    return figures;
}

} // namespace

VendorTool vela(const std::string& accelerator, const Options& options) {
    const auto arguments = [=](const Path& input) -> std::vector<std::string> {
        return {"--accelerator-config=" + accelerator,
                "--config=Arm/vela.ini",
                "--system-config=" + options.text("system_config"),
                "--memory-mode=" + options.text("memory_mode"),
                "--output-format=raw",
                "--output-dir=" + input.parent_path().string(),
                input};
    };
    return {"Vela", "vela", "pip install ethos-u-vela==5.1.0", "_vela.npz", arguments, velaFigures};
}

VendorTool modelConverter() {
    const auto arguments = [](const Path& input) -> std::vector<std::string> {
        return {"-i", input, "-o", Path(input).replace_extension(".vgf")};
    };
    return {"The model converter", "model-converter", "pip install ai-ml-sdk-model-converter==0.11.0", ".vgf",
            arguments};
}

} // namespace dg::arm
