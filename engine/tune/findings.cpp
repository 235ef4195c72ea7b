#include "engine/tune/findings.h"

namespace dg {

Findings::Findings(CompilationPtr compiled)
    : compilation(std::move(compiled)), summary(summarize(*compilation)),
      placement(placementOf(compilation->partitioning())), causes(*compilation),
      deployment(catchRejection([&] { return deploymentOf(*compilation); })),
      profile(deployment.map([&](const pte::Plan& plan) { return profileOf(*compilation, plan); })),
      blockers(blockersOf(*compilation, causes)) {
    if (!profile) return;
    if (compilation->recipe.flashBudget > 0) measureFlash(*profile, *compilation, *deployment, {});
    rankByTime(blockers, *deployment, *profile);
}

Result<Profile> Findings::profileWith(const VendorRun& vendor) const {
    if (!profile || (vendor.partitions.empty() && !vendor.convertedMemory && !vendor.programBytes)) return profile;
    return profileOf(*compilation, *deployment, vendor);
}

} // namespace dg
