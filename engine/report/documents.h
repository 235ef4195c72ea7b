#pragma once

#include "engine/data/samples.h"
#include "engine/diagram/diagram_layout.h"
#include "engine/tune/remedy_offers.h"

// Files for people and for other tools. A model's names stay text in each.
namespace dg {

std::string diagramDot(const Diagram& diagram);
std::string diagramSvg(const Diagram& diagram, layout::RowSolver& solver, const Job& job = {});

/// One self-contained page with the graph, the verdicts and the figures.
/// The last two are for its assessment.
std::string htmlReport(const CompilationPtr& compilation, layout::RowSolver& solver, const Job& job = {},
                       std::optional<int64_t> scratchBytes = std::nullopt,
                       std::optional<double> minSqnrDb = std::nullopt);

struct PythonScript {
    std::string text;
    /// What ExecuTorch cannot be told.
    std::vector<std::string> notExpressed;
};
/// Applies the same target, options and CPU overrides in ExecuTorch. Its paths start at `folder`.
PythonScript pythonScript(const Compilation& compilation, const Path& folder);

} // namespace dg
