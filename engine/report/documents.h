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

/// The cards, the strip and a graph, as a piece of HTML that leaves the page around it alone. `accuracy` may be null.
struct Glance {
    const Assessment& assessment;
    const Result<Profile>& profile;
    const Accuracy* accuracy;
    /// Without folds, for the strip.
    const Diagram& whole;
    std::string graphSvg;
};
std::string glanceHtml(const Findings& findings, const Glance& glance);

} // namespace dg
