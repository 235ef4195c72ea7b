#pragma once

#include "engine/tune/remedy_offers.h"

// Results as rows of plain text, for the window, the command line and the report to show alike.
namespace dg {

struct Table {
    std::vector<std::string> columns;
    std::vector<std::vector<std::string>> rows;
};

/// A row for each of the summary's CPU ops, and likewise for the others.
Table cpuOpTable(const Compilation& compilation, const Causes& causes);
Table partitionTable(const Compilation& compilation);
Table blockerTable(const Compilation& compilation, const std::vector<Blocker>& blockers,
                   const std::vector<RemedyOffer>& offers);
Table remedyTable(const std::vector<RemedyOffer>& offers);

/// Aligned in columns.
std::string tableText(const Table& table);

} // namespace dg
