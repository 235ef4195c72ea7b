#pragma once

#include "engine/cost/deployment.h"
#include "engine/cost/profile.h"
#include "engine/tune/blockers.h"

// A compilation, and all that can be said of it without running it.
namespace dg {

struct Findings {
    explicit Findings(CompilationPtr compiled);

    /// With what the vendor's tool has said.
    Result<Profile> profileWith(const VendorRun& vendor) const;

    CompilationPtr compilation;
    Summary summary;
    PlacementFigures placement;
    Causes causes;
    /// These two are errors if memory cannot be planned.
    Result<pte::Plan> deployment;
    /// By our own estimates.
    Result<Profile> profile;
    std::vector<Blocker> blockers;
};
using FindingsPtr = std::shared_ptr<const Findings>;

} // namespace dg
