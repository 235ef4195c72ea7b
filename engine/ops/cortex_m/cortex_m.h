#pragma once

#include "engine/ir/op.h"
#include "engine/kernels/rescale.h"
#include "engine/kernels/window.h"
#include "engine/support/error.h"

// ExecuTorch's Cortex-M kernels, which call CMSIS-NN, under their own names and arguments. Images have PyTorch's shape
// here; on the device they lie channels-last. `scratch` is a size in bytes.
namespace dg::cortex_m {

// layers.cpp
extern const OpDef kConv, kDepthwiseConv, kTransposeConv, kLinear, kBatchMatmul, kAvgPool, kMaxPool;
/// For a convolution of any kind, with these weights.
kernels::Window windowOf(const Attrs& attrs, const Shape& weight);

// elementwise.cpp
extern const OpDef kAdd, kMul, kDiv, kActivation, kSoftmax, kPad;
/// Whether one of two images has only a value for each channel of the other.
bool isChannelBroadcast(const Shape& a, const Shape& b);

/// The bits that an addition's operands are shifted up by before they are rescaled.
constexpr int kAddHeadroom = 20;
/// The bits before the point in a softmax's differences.
constexpr int kSoftmaxIntegerBits = 5;

/// Rejects an operand that is not i8.
const Type& codesOperand(const Operands& in, size_t index);
/// From CMSIS-NN's form, whose shift is to the left. Rejects one that is out of range.
kernels::Multiplier multiplierOf(int64_t mantissa, int64_t leftShift);
/// Rejects one that no code could have.
int64_t offsetOf(const Attrs& attrs, const char* name);
/// Within the attributes `activation_min` and `activation_max`.
Tensor activated(const Tensor& codes, const Attrs& attrs);

} // namespace dg::cortex_m
