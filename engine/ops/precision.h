#pragma once

#include "engine/ir/builder.h"
#include "engine/ir/op.h"

// The types that PyTorch computes in, where those are not the types of an op's operands.
namespace dg::edge {

inline bool isShortFloat(DType dtype) { return dtype == DType::F16 || dtype == DType::BF16; }
double largestFinite(DType real);

/// Returns its operand if that has the type already.
Value castTo(Builder& builder, Value value, DType dtype);
/// An integer or a bool becomes f32.
Value asFloat(Builder& builder, Value value);

/// Builds the parts in f32 if the node's first operand is a 16-bit float, and rounds only their results. PyTorch does,
/// so that a square or a sum does not overflow on the way to a result that fits.
Values inFloat32(Builder& builder, const Node& node, const OpDef::Decompose& parts);
OpDef::Decompose inFloat32(OpDef::Decompose parts);
/// The node itself as those parts.
Values inFloat32(Builder& builder, const Node& node);

/// Whether the op multiplies or divides. Only those take a number without rounding it to a 16-bit operand's type.
bool takesExactNumber(std::string_view opName);

} // namespace dg::edge
