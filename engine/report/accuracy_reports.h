#pragma once

#include "engine/report/accuracy_tables.h"
#include "engine/tune/assessment.h"

// Accuracy and bisection as text, JSON and CSV.
namespace dg {

std::string accuracyText(const Compilation& compilation, const Accuracy& accuracy, const Assessment& assessment,
                         const Sensitivity* sensitivity);
std::string accuracyJson(const Compilation& compilation, const Accuracy& accuracy, const Assessment& assessment,
                         const Sensitivity* sensitivity);
/// A row for each output and layer. A spreadsheet takes no name for a formula, a number or a date.
std::string accuracyCsv(const Compilation& compilation, const Accuracy& accuracy);

std::string bisectionJson(const Bisection& bisection);

} // namespace dg
