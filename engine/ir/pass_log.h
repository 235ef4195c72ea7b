#pragma once

#include "engine/ir/graph.h"

namespace dg {

/// A place where a pass nearly applied, and why it did not.
struct NearMiss {
    std::string node, reason;
};

struct PassLog {
    int rewrites = 0;
    std::vector<NearMiss> nearMisses;
};

struct Pass {
    std::string name;
    /// What it does and why, for the user.
    std::string summary;
    /// Returns its argument when there is nothing to change.
    std::function<GraphPtr(const GraphPtr&, PassLog&)> run;
    /// Whether a recipe may skip it.
    bool optional = true;
    /// The ops that it can replace with others.
    std::vector<const OpDef*> restates = {};
};
using Passes = std::vector<Pass>;

} // namespace dg
