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

    bool operator==(const ToolSettings&) const = default;
};

struct VendorRun {
    struct Partition {
        Artifact output;
        VendorReport report;

        std::string figuresText() const;
    };
    /// For all the partitions together; nothing if the tool does not say.
    std::optional<NpuMemory> npuMemory() const;
    /// That the tool is missing, is of an unknown version, or did not do as it was asked.
    std::vector<std::string> notes() const;

    std::string program, version;
    /// When the tool was not found: says so, and how to get it. There are then no partitions.
    std::string missing;
    /// Says so if the tool's version is not a known one.
    std::string versionWarning;
    std::vector<Partition> partitions;
    /// Where the user has run the vendor's converter instead.
    std::optional<NpuMemory> convertedMemory;
    /// Of the .pte, once an export has assembled it.
    std::optional<int64_t> programBytes;
};

class VendorCache;

/// Gives each artifact to the target's vendor tool, if it has one. An error holds the tool's message, and the op at
/// fault if that can be found. An export passes no cache, so that its files come from the tool as it is now.
VendorRun runVendorTool(const Compilation& compilation, const ToolSettings& settings = {}, const Job& job = {},
                        VendorCache* cache = nullptr);
/// For a file that Delegraph did not write.
VendorRun runVendorTool(const VendorTool& tool, const Artifact& file, const ToolSettings& settings, const Job& job,
                        VendorCache* cache);

} // namespace dg
