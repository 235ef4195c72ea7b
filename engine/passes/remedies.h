#pragma once

#include "engine/passes/pass.h"

// Rewrites that keep the result, and let a target take more than it does under ExecuTorch. Each is off until chosen.
namespace dg::passes {

/// Decomposes these ops before calibration, so that their parts are quantized.
Pass splitEarly(std::string name, std::string summary, std::vector<const OpDef*> ops);

struct PoolLimits {
    int64_t stride, kernel;
    /// Pools that the target takes although they are past these limits.
    bool (*takenAnyway)(const Node&) = nullptr;

    bool operator==(const PoolLimits&) const = default;
};
Pass restateLargePools(const PoolLimits& limits);
Pass restateCeilPools();
Pass selectAsSlice();
/// For a target that takes a larger stride only with no padding and no dilation.
Pass restateLargeStrides(int64_t limit);
/// Whether the target upsamples by these factors itself.
using TakesFactors = bool (*)(int64_t height, int64_t width);
Pass upsampleByCopies(TakesFactors takesFactors);

} // namespace dg::passes
