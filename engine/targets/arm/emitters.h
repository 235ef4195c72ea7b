#pragma once

#include "engine/ops/edge/edge.h"
#include "engine/targets/arm/ethos.h"
#include "engine/targets/lowering.h"

// Each emitter serves both a QDQ cluster and a plain float op.
namespace dg::arm {

// emit_products.cpp
Value emitConvolution(Lowering& out, const OpView& op);
Value emitLinear(Lowering& out, const OpView& op);
Value emitMatmul(Lowering& out, const OpView& op);

// emit_pools.cpp
Value emitAvgPool(Lowering& out, const OpView& op);
Value emitAdaptiveAvgPool(Lowering& out, const OpView& op);
Value emitMaxPool(Lowering& out, const OpView& op);
Value emitSumOrMean(Lowering& out, const OpView& op);
Value emitExtreme(Lowering& out, const OpView& op);
Value emitArgmax(Lowering& out, const OpView& op);
/// A product, any or all.
Value emitFold(Lowering& out, const OpView& op);
Value emitUpsample(Lowering& out, const OpView& op);
/// The height and width of an adaptive pool's largest window.
Ints largestAdaptiveKernel(const OpView& op);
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
Commensurable commensurable(Lowering& out, const OpView& op);
/// Add, sub, maximum and minimum.
Value emitAtCommonScale(Lowering& out, const OpView& op);
Value emitMul(Lowering& out, const OpView& op);
Value emitClamp(Lowering& out, const OpView& op);
Value emitFunction(Lowering& out, const OpView& op);
Value emitCast(Lowering& out, const OpView& op);
Value emitQuantize(Lowering& out, const OpView& op);
Value emitDequantize(Lowering& out, const OpView& op);
/// The type that an op outside a cluster computes in.
DType operandType(const OpView& op);

// formulas.cpp
/// An op outside a cluster, as the operators that its formula or its decomposition comes to.
Value emitInParts(Lowering& out, const OpView& op);
bool hasIntegerFormula(const Node& node);

// emit_integers.cpp
Value emitShift(Lowering& out, const OpView& op);
/// A rounded quotient, or a remainder.
Value emitIntegerDivision(Lowering& out, const OpView& op);

// emit_norms.cpp
Value emitSoftmax(Lowering& out, const OpView& op);
/// A layer norm or an RMS norm.
Value emitNorm(Lowering& out, const OpView& op);

// emit_logic.cpp
Value emitComparison(Lowering& out, const OpView& op);
Value emitLogic(Lowering& out, const OpView& op);
Value emitWhere(Lowering& out, const OpView& op);

// emit_indexing.cpp
Value emitTake(Lowering& out, const OpView& op);
Value emitIndex(Lowering& out, const OpView& op);
Value emitIndexPut(Lowering& out, const OpView& op);
Value emitGather(Lowering& out, const OpView& op);
Value emitScatter(Lowering& out, const OpView& op);
Value emitBorderPad(Lowering& out, const OpView& op);

// emit_movement.cpp
Value emitView(Lowering& out, const OpView& op);
Value emitPermute(Lowering& out, const OpView& op);
Value emitCat(Lowering& out, const OpView& op);
Value emitSlice(Lowering& out, const OpView& op);
Value emitPad(Lowering& out, const OpView& op);
Value emitExpand(Lowering& out, const OpView& op);
Value emitFlip(Lowering& out, const OpView& op);

} // namespace dg::arm
