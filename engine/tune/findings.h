#pragma once

#include "engine/cost/deployment.h"
#include "engine/tune/blockers.h"

// A compilation, and all that can be said of it without running it.
namespace dg {

struct Findings {
    explicit Findings(CompilationPtr compiled)
        : compilation(std::move(compiled)), summary(summarize(*compilation)),
          placement(placementOf(compilation->partitioning())), causes(*compilation),
          blockers(blockersOf(*compilation, causes)),
          deployment(catchRejection([&] { return deploymentOf(*compilation); })) {}

    /// Absent if memory cannot be planned. `npu` is from the vendor's files.
    std::optional<MemoryUse> memory(std::optional<NpuMemory> npu) const {
        if (!deployment) return std::nullopt;
        MemoryUse use = deployment->memory;
        use.npu = npu;
        return use;
    }

    CompilationPtr compilation;
    Summary summary;
    PlacementFigures placement;
    Causes causes;
    std::vector<Blocker> blockers;
    Result<pte::Plan> deployment;
};
using FindingsPtr = std::shared_ptr<const Findings>;

} // namespace dg
