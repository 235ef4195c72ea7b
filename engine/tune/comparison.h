#pragma once

#include "engine/report/tables.h"

namespace dg {

/// One model under one recipe on each family of target. Overrides and options carry over where they apply.
Table targetTable(const ModelPtr& model, const Recipe& recipe, const Job& job = {});

/// Two compilations, of one model or of two.
struct Comparison {
    /// A row for each figure, with a column for each side.
    Table figures;
    /// The imported ops that one side lacks, or that differ in settings, shape or placement.
    Table differences;
    /// For each of those rows, its op on each side, or -1.
    std::vector<std::pair<OriginId, OriginId>> origins;
};

/// Ops are paired by module and kind, so a layer that is added does not shift the rest.
Comparison compare(const Compilation& left, const Compilation& right, const std::string& leftTitle,
                   const std::string& rightTitle, const Job& job = {});

} // namespace dg
