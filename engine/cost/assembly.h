#pragma once

#include "engine/cost/vendor.h"
#include "engine/program/plan.h"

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
Program assembleProgram(const Compilation& compilation, Result<pte::Plan> plan, const VendorRun& vendor,
                        const Path& converted = {});

/// Absent if no .pte can be made with these files.
std::optional<int64_t> programBytes(const Compilation& compilation, const Result<pte::Plan>& plan,
                                    const VendorRun& vendor);

} // namespace dg
