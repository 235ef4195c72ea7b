#pragma once

#include "engine/ir/op.h"

// TOSA 1.0. Zero points, shapes and multipliers are attributes here; the file holds them as constant operands.
// Inference enforces the specification's type and shape rules, and kernels follow its arithmetic.
namespace dg::tosa {

// tensor.cpp
extern const OpDef kConv, kDepthwiseConv, kTransposeConv, kMatmul, kAvgPool, kMaxPool, kReduceAll, kReduceAny,
    kReduceMax, kReduceMin, kReduceSum, kReduceProduct, kArgmax;

// elementwise.cpp
extern const OpDef kAdd, kSub, kMul, kMaximum, kMinimum, kClamp, kAbs, kNegate, kTable, kRescale, kCast;
extern const OpDef kLeadingZeros, kShiftLeft, kShiftRight, kIntDiv, kBitwiseAnd, kBitwiseOr, kBitwiseXor, kBitwiseNot;
extern const OpDef kSigmoid, kTanh, kErf, kExp, kLog, kRsqrt, kReciprocal, kFloor, kCeil, kSin, kCos;
extern const OpDef kEqual, kGreater, kGreaterEqual, kLogicalNot, kLogicalAnd, kLogicalOr, kLogicalXor, kSelect;

// movement.cpp
extern const OpDef kReshape, kTranspose, kConcat, kSlice, kPad, kTile, kReverse, kResize, kGather, kScatter, kIdentity;
/// The values of a RESIZE's `mode`.
constexpr int64_t kNearest = 1, kBilinear = 2;

/// What sums of products of this type are held in.
DType accumulatorOf(DType input);
/// The first operand's type, which must be bool.
const Type& boolOperand(const Operands& in);
/// Rejects a zero point that codes of this type cannot have.
void checkZeroPoint(const Attrs& attrs, const char* name, DType codes);

/// Whether `sumsRescaled` can take the node and the RESCALE that reads it.
bool sumsCodes(const Node& node);
/// The RESCALE's result, from the convolution's operands. The sums between them are never held whole.
Tensor sumsRescaled(const Node& convolution, const Tensors& operands, const Node& rescale, NodeMemo* memo);

} // namespace dg::tosa
