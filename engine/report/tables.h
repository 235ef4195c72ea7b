#pragma once

#include "engine/tune/assessment.h"
#include "engine/tune/comparison.h"
#include "engine/tune/remedy_offers.h"

// Results as rows of plain text, for the window, the command line and the report to show alike.
namespace dg {

struct Table {
    std::vector<std::string> columns;
    std::vector<std::vector<std::string>> rows;
};

/// A row for each of the summary's CPU ops, and likewise for the others.
Table cpuOpTable(const Findings& findings);
Table partitionTable(const Findings& findings);
Table blockerTable(const Findings& findings, const std::vector<RemedyOffer>& offers);
Table remedyTable(const std::vector<RemedyOffer>& offers);

Table assessmentTable(const Assessment& assessment);
/// "Right: yes. On 32 samples, ...", a line for each.
std::string assessmentText(const Assessment& assessment);

Table targetTable(const std::vector<TargetTrial>& trials);
/// A row for each figure, or for each difference, with a column for each side.
Table figureTable(const Comparison& comparison, const std::string& leftTitle, const std::string& rightTitle);
Table differenceTable(const Comparison& comparison, const std::string& leftTitle, const std::string& rightTitle);

/// Aligned in columns.
std::string tableText(const Table& table);

} // namespace dg
