#pragma once

#include "engine/support/files.h"
#include "engine/support/job.h"

// How a target describes its vendor's compiler.
namespace dg {

/// A number that a vendor's tool reports for a partition.
struct VendorFigure {
    /// "sram_bytes", 154000, "154 kB of SRAM"
    std::string key;
    double value = 0;
    std::string text;
};

/// A vendor's compiler, which takes one artifact and gives one file.
struct VendorTool {
    /// "Vela", "vela", "pip install ethos-u-vela"
    std::string name, program, installCommand;
    /// Replaces the artifact's extension: "_vela.npz", ".vgf".
    std::string outputSuffix;
    /// The arguments that make it read `input`, and write beside it under the suffix.
    std::function<std::vector<std::string>(const Path& input)> arguments;
    /// Reads its figures from what it left in the folder.
    std::function<std::vector<VendorFigure>(const Path& folder)> figures = nullptr;
};

} // namespace dg
