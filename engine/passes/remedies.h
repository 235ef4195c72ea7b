#pragma once

#include "engine/passes/passes.h"

// Rewrites that keep the result, and let a target take more than it does under ExecuTorch. Each is off until chosen.
namespace dg::passes {

/// Decomposes these ops before calibration, so that their parts are quantized.
Pass splitEarly(std::string name, std::string summary, std::vector<const OpDef*> ops);

struct PoolLimits {
    int64_t stride, kernel;
    /// Max pools that the target takes although they are past these limits.
    std::function<bool(const Node&)> takenAnyway = nullptr;
};
Pass restateLargePools(const PoolLimits& limits);
Pass restateCeilPools();
Pass selectAsSlice();
/// For a target that takes a larger stride only with no padding and no dilation.
Pass restateLargeStrides(int64_t limit);
Pass upsampleByCopies(std::function<bool(int64_t height, int64_t width)> takesFactors);

/// The largest divisor of `value` that is at most `limit`.
int64_t largestDivisor(int64_t value, int64_t limit);
/// Keeps every `steps`-th row and column of an image, down to `shape`.
Value subsampled(Builder& builder, Value image, const Ints& steps, const Shape& shape);

} // namespace dg::passes
