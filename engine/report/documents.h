#pragma once

#include "engine/accuracy/accuracy.h"
#include "engine/diagram/diagram_layout.h"
#include "engine/tune/assessment.h"
#include "engine/tune/remedy_offers.h"

// Files for people and for other tools. A model's names stay text in each.
namespace dg {

std::string diagramDot(const Diagram& diagram);
std::string diagramSvg(const Diagram& diagram, layout::RowSolver& solver, const Job& job = {});

struct ReportPage {
    Assessment assessment;
    std::vector<RemedyOffer> offers;
    /// Or why it was not simulated.
    Result<Accuracy> accuracy;
    Result<Profile> profile;
    std::string graphSvg;
};
/// One self-contained page with the graph, the verdicts and the figures.
std::string htmlReport(const Findings& findings, const ReportPage& page);

struct PythonScript {
    std::string text;
    /// What ExecuTorch cannot be told.
    std::vector<std::string> notExpressed;
};
/// Applies the same target, options and CPU overrides in ExecuTorch. Its paths start at `folder`.
PythonScript pythonScript(const Compilation& compilation, const Path& folder);

} // namespace dg
