#pragma once

#include "engine/ir/op.h"

// TFLite's int8 operators. Tensors carry their scales; `quant` gives the result's. Kernels follow LiteRT's reference
// kernels bit for bit, including the precision in which each factor is derived.
namespace dg::tfl {

// tensor.cpp
extern const OpDef kConv, kDepthwiseConv, kTransposeConv, kFullyConnected, kBatchMatmul, kAveragePool, kMaxPool;
extern const OpDef kMean, kSum, kReduceMax, kReduceMin, kSoftmax;
/// Whether the user of a PAD can pad its own windows, and so spare a copy of the image.
bool padsWindowsOf(const Node& pad, const Node& user);
/// The result of such a user. Its first operand is the PAD's.
Tensor convolvedWithPadding(const Call& call, const Node& pad);

// elementwise.cpp
extern const OpDef kAdd, kSub, kMul, kMinimum, kMaximum, kRelu, kRelu6, kRelu0To1, kReluN1To1, kLeakyRelu, kPrelu;
extern const OpDef kLogistic, kTanh, kExp, kLog, kAbs, kRsqrt, kHardSwish;

// movement.cpp
extern const OpDef kReshape, kTranspose, kConcatenation, kSlice, kPad, kPadV2, kMirrorPad, kResizeNearest,
    kResizeBilinear;

// general.cpp: what only other converters write.
extern const OpDef kQuantize, kDequantize;
/// The op under the same name, also for floats, and with `padding`, `activation` and `result_shape`. May be null.
const OpDef* generalFormOf(const OpDef& op);

// other_codes.cpp
/// Whether it holds i16 or u8 codes.
bool hasOtherCodes(const Type& type);
/// The op under the same name for such codes, if `data` has them and there is a kernel. Otherwise the op itself.
const OpDef& formForCodes(const OpDef& op, const Type& data);

// any_type.cpp
extern const OpDef kStridedSlice, kSplit, kSplitV, kUnpack, kPack, kGather, kArgMax, kCast, kDiv, kSqrt, kNeg;

// recurrent.cpp
extern const OpDef kLstm, kSvdf;
/// The operands whose next values are the op's results after the first.
Ints stateOperandsOf(const OpDef& op);

} // namespace dg::tfl
