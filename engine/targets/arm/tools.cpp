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

std::vector<VendorFigure> velaFigures(const Path& folder) {
    auto summary = velaSummary(folder);
    if (!summary.contains("cycles_total")) return {};
    const double cycles = summary["cycles_total"];
    std::vector<VendorFigure> figures{{"cycles", cycles, roughCount(std::llround(cycles)) + " cycles"}};
    const auto addMemory = [&](const char* key, const char* name, double kibibytes) {
        figures.push_back(
            {key, std::round(kibibytes * 1024), fmt::format("{} {}", byteSize(std::llround(kibibytes * 1024)), name)});
    };
    addMemory("sram_bytes", "SRAM", summary["sram_memory_used"]);
    addMemory("flash_bytes", "flash", summary["on_chip_flash_memory_used"] + summary["off_chip_flash_memory_used"]);
    if (summary["dram_memory_used"] > 0) addMemory("dram_bytes", "DRAM", summary["dram_memory_used"]);
    for (const auto& entry : std::filesystem::directory_iterator(folder))
        if (entry.path().extension() == ".npz")
            addMemory("scratch_bytes", "scratch", static_cast<double>(velaScratchBytes(readFile(entry.path()))) / 1024);
    return figures;
}

std::vector<std::string> velaFlags(const VelaSettings& settings) {
    return {"--accelerator-config=" + settings.accelerator, "--config=Arm/vela.ini", "--output-format=raw",
            "--system-config=" + settings.systemConfig, "--memory-mode=" + settings.memoryMode};
}

/// Those that follow the output's format in each backend.
void addCommonSpecs(KeyValues& specs, const Settings& settings) {
    if (settings.spec.u55 && settings.quantizes)
        specs.emplace_back("transform_pipeline_config",
                           R"({"softmax": "STABLE", "leaky_relu": "DECOMPOSE", "quantize_inf": {"neg_inf": -256.0, )"
                           R"("pos_inf": 255.0}, "sdpa_safe_softmax_guard": "PRESERVE"})");
    specs.emplace_back("preserve_io_quantization",
                       settings.spec.floats && settings.quantization.integerIo ? "True" : "False");
}

} // namespace

VendorTool vela(const VelaSettings& velaSettings) {
    const auto arguments = [=](const Path& input) {
        std::vector<std::string> all = velaFlags(velaSettings);
        all.insert(all.end(), {"--output-dir=" + input.parent_path().string(), input});
        return all;
    };
    return {"Vela", "vela", "pip install ethos-u-vela==5.1.0", "_vela.npz", arguments, velaFigures};
}

std::string upstreamName(const Spec& spec) {
    return fmt::format("TOSA-1.0{}{}{}{}{}", spec.integers ? "+INT" : "", spec.floats ? "+FP" : "",
                       spec.bf16 ? "+bf16" : "", spec.int16 ? "+int16" : "", spec.u55 ? "+u55" : "");
}

Delegation tosaDelegation(const Settings& settings) {
    KeyValues specs{{"tosa_spec", upstreamName(settings.spec)}, {"output_format", "tosa"}};
    addCommonSpecs(specs, settings);
    return {{std::string(kTosaBackend), specs}};
}

Delegation ethosDelegation(const Settings& settings, const VelaSettings& velaSettings) {
    KeyValues specs{{"tosa_spec", settings.spec.u55 ? "TOSA-1.0+INT+int16+int4+u55" : "TOSA-1.0+INT+int16+int4+cf"},
                    {"compile_flags", join(velaFlags(velaSettings), " ")},
                    {"output_format", "vela"}};
    addCommonSpecs(specs, settings);
    specs.emplace_back("target", velaSettings.accelerator);
    return {{std::string(kEthosBackend), specs}, ethosPayload};
}

Delegation vgfDelegation(const Settings& settings) {
    KeyValues specs{{"tosa_spec", "TOSA-1.0+FP+INT+int4+int16"}, {"output_format", "vgf"}};
    addCommonSpecs(specs, settings);
    specs.emplace_back("tosa_sw_dev_mode", "True");
    return {{std::string(kVgfBackend), specs}};
}

VendorTool modelConverter() {
    const auto arguments = [](const Path& input) -> std::vector<std::string> {
        return {"-i", input, "-o", Path(input).replace_extension(".vgf")};
    };
    return {"The model converter", "model-converter", "pip install ai-ml-sdk-model-converter==0.11.0", ".vgf",
            arguments};
}

} // namespace dg::arm
