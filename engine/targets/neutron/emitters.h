#pragma once

#include "engine/ops/edge/edge.h"
#include "engine/targets/lowering.h"

// From edge ops to the TFLite operators that Neutron takes.
namespace dg::neutron {

Value emitConvolution(Lowering& out, const OpView& op);
Value emitFullyConnected(Lowering& out, const OpView& op);
Value emitAveragePool(Lowering& out, const OpView& op);
Value emitMaxPool(Lowering& out, const OpView& op);
Value emitBatchMatmul(Lowering& out, const OpView& op);
Value emitReduction(Lowering& out, const OpView& op);
Value emitResize(Lowering& out, const OpView& op);
Value emitNeg(Lowering& out, const OpView& op);
Value emitPrelu(Lowering& out, const OpView& op);
Value emitSoftmax(Lowering& out, const OpView& op);
Value emitClamp(Lowering& out, const OpView& op);
Value emitElementwise(Lowering& out, const OpView& op);
Value emitView(Lowering& out, const OpView& op);
Value emitPermute(Lowering& out, const OpView& op);
Value emitCat(Lowering& out, const OpView& op);
Value emitSlice(Lowering& out, const OpView& op);
Value emitPad(Lowering& out, const OpView& op);

/// The TFLite ReLU with these bounds, if there is one.
const OpDef* reluFor(edge::Bounds bounds);
/// For avg_pool2d, max_pool2d, and an adaptive pool whose output size divides its input's.
kernels::Window poolWindowAt(const OpView& op);

} // namespace dg::neutron
