#pragma once

#include "engine/targets/options.h"

// The chip that times are given for: its CPU and its clocks, from the options or a board's preset.
namespace dg {

struct CpuCore {
    /// "cortex-m55"
    std::string_view name;
    /// Arm's vector extension.
    bool hasHelium = false;

    bool operator==(const CpuCore&) const = default;
};
constexpr CpuCore kCortexM4{"cortex-m4"}, kCortexM7{"cortex-m7"}, kCortexM33{"cortex-m33"},
    kCortexM55{"cortex-m55", /*hasHelium=*/true}, kCortexM85{"cortex-m85", /*hasHelium=*/true};
constexpr CpuCore kCpuCores[] = {kCortexM4, kCortexM7, kCortexM33, kCortexM55, kCortexM85};

struct Hardware {
    /// `usual` is what the target has where the options say nothing.
    static Hardware from(const Options& options, Hardware usual);

    /// With an NPU clock that only the vendor's tool could tell.
    Hardware assuming(double vendorsNpuMhz) const;

    CpuCore core = kCortexM55;
    /// A CPU clock of 0 stands for the NPU's.
    double npuMhz = 0, cpuMhz = 0;
    /// By the user or by a board, and so not to be replaced with the vendor's.
    bool isNpuClockSet = false;

    double cpuClockMhz() const { return cpuMhz > 0 ? cpuMhz : npuMhz; }
};

enum class Engines { Npu, AnyCpu, OneCpu };
/// Only the boards that have this target are listed.
OptionDefs hardwareOptions(std::string_view target, Engines engines);

} // namespace dg
