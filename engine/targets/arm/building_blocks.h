#pragma once

#include "engine/kernels/window.h"
#include "engine/ops/edge/edge.h"
#include "engine/targets/lowering.h"

// What the emitters share. A null Quant stands for a tensor that is not quantized.
namespace dg::arm {

int64_t zeroPointOf(const QuantPtr& quant);

/// Multiplies by one factor, or by one for each channel.
Value rescale(Builder& out, Value value, const Floats& factors, int64_t inputZeroPoint, DType dtype,
              int64_t outputZeroPoint);
/// Codes as i32 multiples of `step`, without their zero point.
Value widened(Builder& out, Value codes, const Quant& quant, double step);
/// Multiples of `steps` as the op's result, with its fused activation applied.
Value narrowed(Builder& out, const OpView& op, Value wide, const Floats& steps);
/// Codes at the scale of `from` as the op's result. Floats pass through.
Value atResultScale(Builder& out, const OpView& op, Value value, const QuantPtr& from);
/// Adds a CLAMP only where the bounds cut what the type can hold.
Value clamped(Builder& out, Value value, edge::Bounds bounds, const QuantPtr& quant);
/// Applies the op's fused activation, and the range of its result's codes.
Value activated(Builder& out, const OpView& op, Value value);

/// A quantized function of one tensor, as a TABLE.
Value lookUp(Lowering& out, const OpView& op);

/// A binary operator, with a number of the value's type as its second operand.
Value againstConstant(Builder& out, const OpDef& op, Value value, double scalar);

/// Return their operand when they would change nothing.
Value castTo(Builder& out, Value value, DType dtype);
Value cropped(Builder& out, Value value, const Ints& start, const Shape& size);
Value sliced(Builder& out, Value value, int64_t axis, int64_t start, int64_t count);
Value everyNth(Builder& out, Value value, int64_t axis, int64_t start, int64_t count, int64_t step);
Value padded(Builder& out, Value value, const Ints& before, const Ints& after, double fill);
Value joined(Builder& out, const Values& parts, int64_t axis);
Value tiledTo(Builder& out, Value value, const Shape& shape);

/// TOSA needs the last window to end exactly at the edge, so this adjusts the trailing padding, or crops the image.
Value fittedTo(Builder& out, Value image, kernels::Window& window);
/// Top, bottom, left, right.
Ints padList(const kernels::Window& window);

} // namespace dg::arm
