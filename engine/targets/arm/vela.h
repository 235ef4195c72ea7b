#pragma once

#include "engine/targets/arm/ethos.h"

// Arm's compiler for the Ethos-U: its settings, how it is run, and what it reports.
namespace dg::arm {

/// A system of Vela's Arm/vela.ini.
struct EthosSystem {
    std::string_view name;
    double megahertz;
    /// Of its flash or DRAM.
    double slowBytesPerCycle;
    bool hasDram;
};

struct EthosFamily {
    /// "55"
    std::string name;
    Ints sizes;
    /// The first is the default.
    std::vector<EthosSystem> systems;
    std::string memoryMode;
};
const std::vector<EthosFamily>& ethosFamilies();

struct VelaSettings {
    /// Rejects settings that Vela would.
    static VelaSettings from(const EthosFamily& family, int64_t macs, const Options& options);

    /// With `iniName` in place of the user's file, whose folder is no business of an exported program.
    std::vector<std::string> flags(const std::string& format, const std::string& iniName) const;
    /// Those of them that trade time for SRAM.
    std::vector<std::string> schedulingFlags() const;
    std::string accelerator() const;
    /// See `Flow::settingsWithin`.
    std::vector<VendorSetting> waysToKeepWithin(int64_t bytes) const;

    std::string family;
    int64_t macs = 0;
    /// Two sections of the configuration file.
    std::string systemConfig, memoryMode;
    /// The user's own; empty for Arm's.
    Path ini;
    /// With the user's own file, the family's default stands in.
    EthosSystem system;
    bool optimisesSize = false;
    std::optional<int64_t> arenaBytes = std::nullopt;
};
OptionDefs velaOptions(const EthosFamily& family);

VendorTool vela(const VelaSettings& settings);
/// From the files that Vela has left beside `output`. It counts the operators as `resultNames` lists them.
VendorReport velaReport(const Path& output, std::string_view printed, const std::vector<std::string>& resultNames);

/// Our own instant estimate of what Vela will report.
NpuModel ethosModel(const VelaSettings& settings);

} // namespace dg::arm
