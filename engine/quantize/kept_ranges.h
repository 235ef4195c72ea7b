#pragma once

#include "engine/ir/graph.h"
#include "engine/quantize/histogram.h"

#include <map>

// A ReLU discards what is below zero, and a hardswish what is below -3. A tensor that only such ops read needs no codes
// for those values: they may saturate.
namespace dg {

/// A tensor's readers give one result for all values beyond a bound. One of the two may be infinite. They are in the
/// imported model's values, before any channel was scaled.
struct KeptRange : Range {
    /// The readers only come close to one result, as a sigmoid does.
    bool isApproximate = false;
};
using KeptRanges = std::map<Value, KeptRange>;

KeptRanges keptRangesOf(const Graph& graph);

/// The tensor, which is in f32, with each discarded value moved to the bound. Where that is approximate, a tensor that
/// lies wholly in a tail stays as it is: the tail is then its signal.
Tensor withinKeptRange(const Tensor& tensor, KeptRange kept, const SourceTensor& source);

} // namespace dg
