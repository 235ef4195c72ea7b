#pragma once

#include "engine/pipeline/compilation.h"

#include <chrono>

// Runs a vendor's compiler, such as Vela, and reads its figures.
namespace dg {

/// Where vendor tools are. This is no part of a recipe: a file from elsewhere must not choose a program to run.
struct ToolSettings {
    enum class Use { IfFound, Required, Skipped };

    Use use = Use::IfFound;
    /// By program name. Others are looked for on PATH.
    std::map<std::string, Path> paths;
    /// By program name: arguments that follow our own, and so override them.
    std::map<std::string, std::vector<std::string>> flags = {};
    std::chrono::milliseconds deadline = std::chrono::minutes(10);
};

struct VendorRun {
    struct Partition {
        Artifact output;
        VendorReport report;

        std::string figuresText() const;
    };
    /// For all the partitions together; nothing if the tool does not say.
    std::optional<NpuMemory> npuMemory() const;

    std::string program, version;
    /// When the tool was not found: says so, and how to get it. There are then no partitions.
    std::string missing;
    /// Says so if the tool's version is not a known one.
    std::string versionWarning;
    std::vector<Partition> partitions;
    /// Where the user has run the vendor's converter instead.
    std::optional<NpuMemory> convertedMemory;
};

/// Gives each artifact to the target's vendor tool, if it has one. An error holds the tool's message, and the op at
/// fault if that can be found.
VendorRun runVendorTool(const Compilation& compilation, const ToolSettings& settings = {}, const Job& job = {});

} // namespace dg
