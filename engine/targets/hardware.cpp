#include "engine/targets/hardware.h"

#include "engine/support/error.h"
#include "engine/support/text.h"

#include <algorithm>

namespace dg {
namespace {

/// Each at its highest clocks, which a user's setup may be below.
struct Board {
    std::string_view name;
    CpuCore core;
    double cpuMhz;
    std::string_view npu = {};
    double npuMhz = 0;
};
constexpr Board kBoards[] = {
    {"renesas-ra8p1", kCortexM85, 1000, "ethos-u55-256", 500},
    {"alif-e7-hp", kCortexM55, 400, "ethos-u55-256", 400},
    {"alif-e7-he", kCortexM55, 160, "ethos-u55-128", 160},
    {"himax-we2", kCortexM55, 400, "ethos-u55-64", 400},
    {"nxp-imx93", kCortexM33, 250, "ethos-u65-256", 1000},
    {"renesas-ra8d1", kCortexM85, 480},
    {"nucleo-h7a3", kCortexM7, 280},
    {"nucleo-u575", kCortexM33, 160},
    {"nucleo-l4r5", kCortexM4, 120},
};

std::optional<double> clockIn(const Options& options, const std::string& key) {
    if (!options.has(key) || options.text(key).empty()) return std::nullopt;
    const std::optional<double> megahertz = parseNumber(options.text(key));
    if (!megahertz || *megahertz < 0.01 || *megahertz > 10'000)
        rejectUsage("option '{}' must be a number of MHz from 0.01 to 10000, found '{}'", key, options.text(key));
    return megahertz;
}

} // namespace

Hardware Hardware::from(const Options& options, Hardware usual) {
    Hardware hardware = usual;
    const auto* board = std::ranges::find(kBoards, options.has("board") ? options.text("board") : "", &Board::name);
    if (board != std::end(kBoards)) hardware = {board->core, board->npuMhz, board->cpuMhz, /*isNpuClockSet=*/true};
    if (options.has("cpu_core") && options.text("cpu_core") != "auto")
        hardware.core = *std::ranges::find(kCpuCores, options.text("cpu_core"), &CpuCore::name);
    if (const auto megahertz = clockIn(options, "cpu_mhz")) hardware.cpuMhz = *megahertz;
    if (const auto megahertz = clockIn(options, "npu_mhz")) {
        hardware.npuMhz = *megahertz;
        hardware.isNpuClockSet = true;
    }
    return hardware;
}

Hardware Hardware::assuming(double vendorsNpuMhz) const {
    Hardware hardware = *this;
    if (!isNpuClockSet) hardware.npuMhz = vendorsNpuMhz;
    return hardware;
}

OptionDefs hardwareOptions(std::string_view target, Engines engines) {
    OptionDef boards{"board", "Board", "Sets the CPU core and the clocks.", {"none"}};
    for (const Board& board : kBoards)
        if (engines == Engines::AnyCpu || target == board.npu || target == board.core.name)
            boards.choices.emplace_back(board.name);
    OptionDef cores{"cpu_core", "CPU core", "auto is the board's, or the target's usual one.", {"auto"}};
    for (const CpuCore& core : kCpuCores) cores.choices.emplace_back(core.name);

    OptionDefs options;
    if (boards.choices.size() > 1) options.push_back(boards);
    if (engines != Engines::OneCpu) options.push_back(cores);
    options.push_back({"cpu_mhz", "CPU clock, in MHz", "If empty, the board's, or the target's usual one."});
    if (engines == Engines::Npu)
        options.push_back({"npu_mhz", "NPU clock, in MHz", "If empty, the board's, or the target's usual one."});
    for (OptionDef& option : options) option.keepsResult = true;
    return options;
}

} // namespace dg
