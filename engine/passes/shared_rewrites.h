#pragma once

#include "engine/ir/builder.h"

// Questions and small graphs that several passes need.
namespace dg::passes {

/// What a batch norm does to each channel.
struct Affine {
    Floats factors, shifts;
};
/// Nothing if its statistics are not constants.
std::optional<Affine> affineOf(const Builder& builder, const Node& norm);

/// Whether the node returns its only operand unchanged.
bool isIdentity(const Node& node, const Type& operand);

/// The largest divisor of `value` that is at most `limit`.
int64_t largestDivisor(int64_t value, int64_t limit);
/// Keeps every `steps`-th row and column of an image, down to `shape`.
Value subsampled(Builder& builder, Value image, const Ints& steps, const Shape& shape);

} // namespace dg::passes
