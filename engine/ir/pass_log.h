#pragma once

#include "engine/ir/graph.h"

// What a pass did, and where it nearly applied.
namespace dg {

/// A place where a pass nearly applied, and why it did not.
struct NearMiss {
    std::string node, reason;
};

struct PassLog {
    int rewrites = 0;
    std::vector<NearMiss> nearMisses;
};

} // namespace dg
