#pragma once

#include "engine/cost/vendor.h"
#include "engine/tune/findings.h"

// Assembles the .pte from a compilation and the vendor's files.
namespace dg {

constexpr std::string_view kProgramFile = "model.pte";

struct Program {
    /// Empty if it could not be made.
    Bytes bytes;
    /// Then the reason, and what to do.
    std::string missing;
    /// The most that one of the converted files asks for.
    std::optional<NpuMemory> npu = std::nullopt;
};

/// `converted` is the folder that holds the user's converted files, for a target whose converter we cannot run. Rejects
/// a vendor's file that does not fit its partition.
Program assembleProgram(const Findings& findings, const VendorRun& vendor, const Path& converted);

} // namespace dg
