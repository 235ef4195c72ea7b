#pragma once

#include "engine/accuracy/goal.h"
#include "engine/cost/vendor.h"
#include "engine/tune/assessment.h"

// The one way that a program reaches the disk.
namespace dg {

struct ExportSettings {
    /// The folder of the user's converted files; see `assembleProgram`.
    Path converted = {};
    /// Whether it is an error if no .pte can be made.
    bool needsProgram = false;
    ToolSettings tools = {};
    AccuracyGoal goal = {};
    /// For this export alone. The recipe can say it for all.
    bool acceptsLoss = false;
    /// From a check with this goal that the caller has just made. Otherwise the export makes its own.
    std::optional<Answer> right = std::nullopt;
};

struct Export {
    /// Nothing is written for a program that is not right, or is not shown to pass the gate, unless that is accepted.
    bool isRefused() const { return files.empty(); }

    Assessment assessment;
    VendorRun vendor;
    std::vector<Path> files;
    /// What the user should know or do next.
    std::vector<std::string> notes;
};

/// Whether its scales come from the model's example input, without the user having said so. It is then not exported.
bool lacksSamples(const Compilation& compilation);

/// Rejects scales that are placeholders, or that come from samples which the user cannot have meant.
void requireUsableScales(const Compilation& compilation);
bool mayExport(const Compilation& compilation, const Answer& right, const ExportSettings& settings);

/// Checks that the program is right, and runs the vendor's tool. Then writes each partition's files, model.pte if it
/// can be made, and report.json: all or none. Files of an earlier export that this one does not replace are removed, so
/// that the folder never mixes two programs.
Export exportArtifacts(const Findings& findings, const Path& folder, const ExportSettings& settings = {},
                       const Job& job = {});

} // namespace dg
