#include "engine/targets/arm/vela.h"

#include "engine/formats/tflite/tflite.h"
#include "engine/formats/tosa/tosa.h"
#include "engine/support/text.h"
#include "engine/targets/arm/arm.h"

#include <cmath>

namespace dg::arm {
namespace {

std::vector<std::string> memoryModesOf(const EthosFamily& family) {
    std::vector<std::string> modes{"Sram_Only", "Shared_Sram"};
    if (std::ranges::any_of(family.systems, &EthosSystem::hasDram))
        modes.insert(modes.end(),
                     {"Dedicated_Sram", "Dedicated_Sram_256KB", "Dedicated_Sram_384KB", "Dedicated_Sram_512KB"});
    return withFirst(modes, family.memoryMode);
}

std::optional<int64_t> arenaBytesIn(const Options& options) {
    const std::string text = options.text("arena_bytes");
    if (text.empty()) return std::nullopt;
    const std::optional<double> bytes = parseNumber(text);
    if (!bytes || *bytes < 1 || *bytes > 0x1p32 || *bytes != std::floor(*bytes))
        rejectUsage("option 'arena_bytes' must be a whole number of bytes up to 4 GiB, found '{}'", text);
    return std::llround(*bytes);
}

/// Without a file of the user's own, only Arm's sections exist.
void checkSections(const EthosFamily& family, const Options& options, const VelaSettings& settings) {
    for (OptionDef option : velaOptions(family)) {
        if (!std::exchange(option.takesOthers, false)) continue;
        const Options checked({option}, {{option.key, options.text(option.key)}});
    }
    if (settings.memoryMode.starts_with("Dedicated") && !settings.system.hasDram)
        rejectUsage(
            "memory_mode={} keeps the activations in DRAM, which the system {} lacks. Set memory_mode=Shared_Sram",
            settings.memoryMode, settings.systemConfig);
}

/// Vela takes more than an arena that it cannot meet, and does not say so.
VendorReport withArenaChecked(VendorReport report, const VelaSettings& settings) {
    if (!settings.arenaBytes || !report.memory) return report;
    const NpuMemory& memory = *report.memory;
    const int64_t taken = memory.fastScratchBytes > 0 ? memory.fastScratchBytes : memory.scratchBytes;
    if (taken > *settings.arenaBytes)
        report.caveat =
            fmt::format("Vela could not keep to arena_bytes={}, and takes {} bytes.", *settings.arenaBytes, taken);
    return report;
}

using ResultNames = std::vector<std::string> (*)(ByteView);

VendorTool velaWriting(const VelaSettings& settings, const std::string& format, const std::string& outputSuffix,
                       ResultNames resultNames) {
    const auto arguments = [=](const Path& input) {
        // Vela looks for a path such as "board/vela.ini" among its own files.
        const Path ini = settings.ini.empty() ? Path() : std::filesystem::absolute(settings.ini);
        if (!ini.empty()) within(settings.ini.string(), [&] { readFile(ini, 1); });
        std::vector<std::string> all = settings.flags(format, ini);
        all.insert(all.end(), {"--enable-debug-db", "--verbose-performance",
                               "--output-dir=" + input.parent_path().string(), input});
        return all;
    };
    const auto report = [=](const Path& input, const Path& output, std::string_view printed) {
        return withArenaChecked(velaReport(output, printed, resultNames(readFile(input))), settings);
    };
    return {.name = "Vela",
            .program = "vela",
            .installCommand = "pip install ethos-u-vela==5.1.0",
            .knownVersions = {"5.1.0", "5.2.0"},
            .outputSuffix = outputSuffix,
            .arguments = arguments,
            .trivialGraph = trivialTosa,
            .report = report};
}

} // namespace

const std::vector<EthosFamily>& ethosFamilies() {
    constexpr bool kFlash = false, kDram = true;
    static const std::vector<EthosFamily> families{
        {"55",
         {32, 64, 128, 256},
         {{"Ethos_U55_High_End_Embedded", 500, 1, kFlash}, {"Ethos_U55_Deep_Embedded", 200, 0.5, kFlash}},
         "Shared_Sram"},
        {"65",
         {256, 512},
         {{"Ethos_U65_High_End", 1000, 3.75, kDram},
          {"Ethos_U65_Embedded", 500, 1, kFlash},
          {"Ethos_U65_Mid_End", 500, 7.5, kDram},
          {"Ethos_U65_Client_Server", 1000, 12, kDram}},
         "Dedicated_Sram_384KB"},
        {"85",
         {128, 256, 512, 1024, 2048},
         {{"Ethos_U85_SYS_DRAM_Mid", 1000, 12, kDram},
          {"Ethos_U85_SYS_DRAM_Low", 500, 7.5, kDram},
          {"Ethos_U85_SYS_DRAM_High", 1000, 24, kDram},
          {"Ethos_U85_SYS_Flash_Low", 200, 1, kFlash},
          {"Ethos_U85_SYS_Flash_High", 500, 1, kFlash}},
         "Sram_Only"}};
    return families;
}

OptionDefs velaOptions(const EthosFamily& family) {
    OptionDef systems{.key = "system_config",
                      .label = "System",
                      .help = "The clock and the memories that Vela assumes: a section of its vela.ini.",
                      .takesOthers = true};
    for (const EthosSystem& system : family.systems) systems.choices.emplace_back(system.name);
    OptionDefs options{
        systems,
        {"memory_mode", "Memory mode", "Where Vela keeps the weights and the activations.", memoryModesOf(family),
         /*takesOthers=*/true},
        {"optimise",
         "Optimise for",
         "For size, Vela runs several layers stripe by stripe, which takes less SRAM and more time.",
         {"performance", "size"}},
        {"arena_bytes", "Arena, in bytes", "The SRAM that Vela may use when it optimises for performance."},
        {"vela_ini", "Your own vela.ini", "The path of a file whose sections the system and the memory mode name."}};
    for (OptionDef& option : options) option.keepsResult = true;
    return options;
}

VelaSettings VelaSettings::from(const EthosFamily& family, int64_t macs, const Options& options) {
    const auto system = std::ranges::find(family.systems, options.text("system_config"), &EthosSystem::name);
    VelaSettings settings{.family = family.name,
                          .macs = macs,
                          .systemConfig = options.text("system_config"),
                          .memoryMode = options.text("memory_mode"),
                          .ini = options.text("vela_ini"),
                          .system = system == family.systems.end() ? family.systems.front() : *system,
                          .optimisesSize = options.text("optimise") == "size",
                          .arenaBytes = arenaBytesIn(options)};
    if (settings.ini.empty()) checkSections(family, options, settings);
    else if (settings.ini.extension() != ".ini")
        rejectUsage("option 'vela_ini' must name an .ini file, found '{}'", settings.ini.string());
    return settings;
}

std::string VelaSettings::accelerator() const { return fmt::format("ethos-u{}-{}", family, macs); }

std::vector<std::string> VelaSettings::flags(const std::string& format, const std::string& iniName) const {
    std::vector<std::string> all{"--accelerator-config=" + accelerator(),
                                 "--config=" + (ini.empty() ? "Arm/vela.ini" : iniName), "--output-format=" + format,
                                 "--system-config=" + systemConfig, "--memory-mode=" + memoryMode};
    std::ranges::copy(schedulingFlags(), std::back_inserter(all));
    return all;
}

std::vector<std::string> VelaSettings::schedulingFlags() const {
    std::vector<std::string> all;
    if (optimisesSize) all.emplace_back("--optimise=Size");
    if (arenaBytes) all.push_back(fmt::format("--arena-cache-size={}", *arenaBytes));
    return all;
}

std::vector<VendorSetting> VelaSettings::waysToKeepWithin(int64_t bytes) const {
    std::vector<VendorSetting> ways{{"Have Vela optimise for size", {{"optimise", "size"}}}};
    const std::string arena = std::to_string(std::min(bytes, int64_t{1} << 32));
    if (bytes > 0) ways.push_back({"Have Vela work within " + byteSize(bytes), {{"arena_bytes", arena}}});
    // The user's own file may have other memory modes.
    if (!ini.empty()) return ways;
    if (memoryMode != "Sram_Only") {
        ways.push_back({"Keep the weights in SRAM", {{"memory_mode", "Sram_Only"}}});
        return ways;
    }
    for (VendorSetting way : std::vector(ways)) {
        way.text += ", with the weights out of SRAM";
        way.options["memory_mode"] = "Shared_Sram";
        ways.push_back(way);
    }
    return ways;
}

VendorTool vela(const VelaSettings& settings) {
    VendorTool tool = velaWriting(settings, "raw", "_vela.npz", tosaResultNames);
    tool.forTflite = [=] { return velaWriting(settings, "tflite", "_vela.tflite", tfliteResultNames); };
    return tool;
}

} // namespace dg::arm
