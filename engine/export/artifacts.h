#pragma once

#include "engine/export/vendor.h"

namespace dg {

struct Export {
    std::vector<Path> files;
    /// What the user should know or do next.
    std::vector<std::string> notes;
};

/// Writes each partition's files and report.json, all or none. Partition files of an earlier export that this one
/// does not replace are removed, so that the folder never mixes two programs.
Result<Export> exportArtifacts(const Compilation& compilation, const Path& folder, const VendorRun& vendor = {},
                               const Job& job = {});

} // namespace dg
