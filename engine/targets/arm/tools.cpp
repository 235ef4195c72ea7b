#include "engine/formats/vgf/vgf.h"
#include "engine/ops/tosa/tosa.h"
#include "engine/support/text.h"
#include "engine/targets/arm/arm.h"

#include <charconv>
#include <cmath>
#include <fstream>
#include <sstream>

namespace dg::arm {
namespace {

/// Vela's summary is a CSV file of one row. Its fields hold no commas.
std::map<std::string, std::string> velaSummary(const Path& folder) {
    std::map<std::string, std::string> summary;
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
        if (entry.path().extension() != ".csv") continue;
        std::ifstream file(entry.path());
        std::string header, row;
        std::getline(std::getline(file, header), row);
        std::erase(header, '\r');
        std::erase(row, '\r');
        std::istringstream keys(header), values(row);
        for (std::string key, value; std::getline(keys, key, ',') && std::getline(values, value, ',');)
            summary[key] = value;
    }
    return summary;
}

std::optional<double> figureIn(const std::string& text) {
    double value = 0;
    const bool isNumber = std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc();
    return isNumber && value >= 0 && value < 0x1p50 ? std::optional(value) : std::nullopt;
}

VendorReport velaReport(const Path& output, std::string_view printed) {
    auto summary = velaSummary(output.parent_path());
    VendorReport report{.memory = velaMemory(readFile(output))};
    // Vela reports weights in SRAM as if they were in on-chip flash.
    const bool weightsInSram =
        summary["memory_mode"] == "Sram_Only" || printed.find("const_mem_area from Sram") != std::string_view::npos;
    if (!weightsInSram) report.memory->weightBytes = 0;

    if (const auto cycles = figureIn(summary["cycles_total"]))
        report.figures.push_back({"cycles", *cycles, roughCount(std::llround(*cycles)) + " cycles"});
    const auto addBytes = [&](const char* key, const char* name, int64_t bytes) {
        report.figures.push_back({key, static_cast<double>(bytes), fmt::format("{} {}", byteSize(bytes), name)});
    };
    const auto bytesIn = [&](const char* area) {
        const auto kibibytes = figureIn(summary[fmt::format("{}_memory_used", area)]);
        return kibibytes ? std::optional<int64_t>(std::llround(*kibibytes * 1024)) : std::nullopt;
    };
    const auto sram = bytesIn("sram"), onChip = bytesIn("on_chip_flash"), offChip = bytesIn("off_chip_flash");
    if (sram) addBytes("sram_bytes", "SRAM", *sram);
    if (onChip || offChip) addBytes("flash_bytes", "flash", onChip.value_or(0) + offChip.value_or(0));
    if (const auto dram = bytesIn("dram"); dram > 0) addBytes("dram_bytes", "DRAM", *dram);
    addBytes("scratch_bytes", "scratch", report.memory->scratchBytes);
    return report;
}

Graph trivialTosa() {
    Builder builder;
    const Value input = builder.input("input", {DType::I8, {1, 4, 4, 16}});
    return builder.finish({builder.add(tosa::kMaxPool, {input}, {{"kernel", Ints{2, 2}}})});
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
    return {.name = "Vela",
            .program = "vela",
            .installCommand = "pip install ethos-u-vela==5.1.0",
            .knownVersions = {"5.1.0", "5.2.0"},
            .outputSuffix = "_vela.npz",
            .arguments = arguments,
            .trivialGraph = trivialTosa,
            .report = velaReport};
}

std::string upstreamName(const Spec& spec) {
    return fmt::format("TOSA-1.0{}{}{}{}{}{}", spec.integers ? "+INT" : "", spec.floats ? "+FP" : "",
                       spec.bf16 ? "+bf16" : "", spec.int16 ? "+int16" : "", spec.int4 ? "+int4" : "",
                       spec.u55 ? "+u55" : "");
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
    return {.name = "The model converter",
            .program = "model-converter",
            .installCommand = "pip install ai-ml-sdk-model-converter==0.11.0",
            .knownVersions = {"0.10.0", "0.11.0"},
            .outputSuffix = ".vgf",
            .arguments = arguments,
            .trivialGraph = trivialTosa,
            .loadable = inExecuTorchsVgfFormat};
}

} // namespace dg::arm
