#pragma once

#include "engine/ir/op.h"

// TFLite's int8 operators. Tensors carry their scales; `quant` gives the result's. Kernels follow LiteRT's reference
// kernels bit for bit, including the precision in which each factor is derived.
namespace dg::tfl {

extern const OpDef kConv, kDepthwiseConv, kFullyConnected, kAveragePool, kMaxPool, kMean, kSoftmax;
extern const OpDef kAdd, kSub, kMul, kMinimum, kMaximum;
extern const OpDef kRelu, kRelu6, kRelu0To1, kReluN1To1, kLogistic, kTanh;
extern const OpDef kReshape, kTranspose, kConcatenation, kSlice, kPad, kPadV2;

} // namespace dg::tfl
