#pragma once

#include "engine/ir/tensor.h"

// Rounds a layer's weights so that its result, and not each weight, is nearest to the float model's.
namespace dg::cures {

/// The values that weights can take: for each row, the multiples of its step up to `largestCode` either way.
struct WeightGrid {
    float nearest(int64_t row, float weight) const;

    std::span<const float> steps;
    float largestCode;
};

/// `weights` is [outputs][depth], and `inputs` [depth][positions]. The product of the two falls short of what it should
/// be by `shortfall`. This gives weights on the grid that make up for as much of that as the positions can vouch for.
///
/// Each weight is rounded in turn, and those that are left absorb its error, as in GPTQ (Frantar et al. 2022).
Tensor compensatedWeights(const Tensor& weights, const Tensor& inputs, Tensor shortfall, const WeightGrid& grid);

} // namespace dg::cures
