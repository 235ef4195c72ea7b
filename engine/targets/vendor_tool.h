#pragma once

#include "engine/support/files.h"
#include "engine/targets/npu_cost.h"
#include "engine/targets/options.h"

#include <functional>

// How a target describes its vendor's compiler.
namespace dg {

/// A number that a vendor's tool reports for a partition.
struct VendorFigure {
    /// "sram_bytes", 154000, "154 kB of SRAM"
    std::string key;
    double value = 0;
    std::string text;
};

/// What a tool says of a partition. A figure that its output lacks is left out.
struct VendorReport {
    std::vector<VendorFigure> figures;
    std::optional<NpuMemory> memory;
    std::optional<PartitionCost> cost = std::nullopt;
    /// The clock that it assumed, or 0.
    double npuMhz = 0;
    /// Where it did not do as it was asked.
    std::string caveat = {};
};

/// Options of a target that only its vendor's tool reads.
struct VendorSetting {
    /// "Have Vela optimise for size"
    std::string text;
    OptionValues options;
};

/// A vendor's compiler, which takes one artifact and gives one file.
struct VendorTool {
    /// "Vela", "vela", "pip install ethos-u-vela"
    std::string name, program, installCommand;
    /// Those that Delegraph's rules were checked against, as the tool prints them.
    std::vector<std::string> knownVersions;
    /// Replaces the artifact's extension: "_vela.npz", ".vgf".
    std::string outputSuffix;
    /// The arguments that make it read `input`, and write beside it under the suffix.
    std::function<std::vector<std::string>(const Path& input)> arguments;
    /// A graph that it always takes: if that fails too, the model is not at fault.
    Graph (*trivialGraph)();
    /// Reads the file that it wrote, what else it left in that folder, and what it printed.
    std::function<VendorReport(const Path& input, const Path& output, std::string_view printed)> report = nullptr;
    /// Makes its file one that the runtime loads, or rejects it.
    Bytes (*loadable)(Bytes output) = nullptr;
    /// The same tool for a user's own TFLite file, if it takes those.
    std::function<VendorTool()> forTflite = nullptr;
};

} // namespace dg
