#pragma once

#include "engine/export/artifacts.h"
#include "engine/formats/pt2/writer.h"

// The way back to PyTorch and ExecuTorch: the model after remedies and cures, with its Q and DQ nodes.
namespace dg {

/// Its names are for the nodes of the compilation's partitioning. Its losses also name the parts of the recipe that
/// come after the Q/DQ graph, except pins.
pt2::WrittenProgram rewrittenProgram(const Compilation& compilation);

/// Checks the program as any export does. Each note is something that the .pt2 does not carry.
Export exportRewritten(const Findings& findings, const Path& file, const ExportSettings& settings, const Job& job);

/// Writes a script that lowers the rewritten model in ExecuTorch, and that model beside it. For a program that may not
/// be exported, the script makes no .pte.
Export exportScript(const Findings& findings, const Path& file, const ExportSettings& settings, const Job& job);

} // namespace dg
