#pragma once

#include "engine/ops/edge/edge.h"
#include "engine/targets/lowering.h"

// Each emitter serves both a QDQ cluster and a plain float op.
namespace dg::arm {

/// The longest axis that the U55 takes. Lowering keeps within it on every target.
constexpr int64_t kLongestAxis = 65536;
/// Likewise its largest stride, and the width of its widest pool.
constexpr int64_t kLargestStride = 3, kWidestPool = 256;

// emit_products.cpp
Value emitConvolution(Lowering& out, const Site& site);
Value emitLinear(Lowering& out, const Site& site);
Value emitMatmul(Lowering& out, const Site& site);

// emit_pools.cpp
Value emitAvgPool(Lowering& out, const Site& site);
Value emitAdaptiveAvgPool(Lowering& out, const Site& site);
Value emitMaxPool(Lowering& out, const Site& site);
Value emitSumOrMean(Lowering& out, const Site& site);
Value emitExtreme(Lowering& out, const Site& site);
Value emitUpsample(Lowering& out, const Site& site);
/// A mean over the height and width of an image.
bool isImageMean(const Node& node);
/// Windows that neither overlap nor pad, with a stride past the U55's: these are pooled one axis at a time.
bool poolsAxisByAxis(const kernels::Window& window);

// emit_elementwise.cpp
struct Commensurable {
    Values operands;
    /// What 1 stands for, in a cluster.
    double step = 1;
};
/// Both operands of a binary op; in a cluster, as i32 at one scale.
Commensurable commensurable(Lowering& out, const Site& site);
/// Add, sub, maximum and minimum.
Value emitAtCommonScale(Lowering& out, const Site& site);
Value emitMul(Lowering& out, const Site& site);
Value emitClamp(Lowering& out, const Site& site);
Value emitFunction(Lowering& out, const Site& site);
Value emitCast(Lowering& out, const Site& site);
Value emitQuantize(Lowering& out, const Site& site);
Value emitDequantize(Lowering& out, const Site& site);
/// The type that an op outside a cluster computes in.
DType operandType(const Site& site);
/// The TOSA operator for a function in float; null if it must be split first.
const OpDef* floatFunctionFor(const OpDef& op);

// emit_logic.cpp
Value emitComparison(Lowering& out, const Site& site);
Value emitLogic(Lowering& out, const Site& site);
Value emitWhere(Lowering& out, const Site& site);

// emit_indexing.cpp
Value emitTake(Lowering& out, const Site& site);
Value emitIndex(Lowering& out, const Site& site);
Value emitBorderPad(Lowering& out, const Site& site);

// emit_movement.cpp
Value emitView(Lowering& out, const Site& site);
Value emitPermute(Lowering& out, const Site& site);
Value emitCat(Lowering& out, const Site& site);
Value emitSlice(Lowering& out, const Site& site);
Value emitPad(Lowering& out, const Site& site);
Value emitExpand(Lowering& out, const Site& site);
Value emitFlip(Lowering& out, const Site& site);

} // namespace dg::arm
