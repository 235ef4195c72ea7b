#pragma once

#include "engine/ops/edge/edge.h"
#include "engine/targets/lowering.h"

namespace dg::neutron {

Value emitConvolution(Lowering& out, const Site& site);
Value emitFullyConnected(Lowering& out, const Site& site);
Value emitAveragePool(Lowering& out, const Site& site);
Value emitMaxPool(Lowering& out, const Site& site);
Value emitBatchMatmul(Lowering& out, const Site& site);
Value emitReduction(Lowering& out, const Site& site);
Value emitResize(Lowering& out, const Site& site);
Value emitNeg(Lowering& out, const Site& site);
Value emitPrelu(Lowering& out, const Site& site);
Value emitSoftmax(Lowering& out, const Site& site);
Value emitClamp(Lowering& out, const Site& site);
Value emitElementwise(Lowering& out, const Site& site);
Value emitView(Lowering& out, const Site& site);
Value emitPermute(Lowering& out, const Site& site);
Value emitCat(Lowering& out, const Site& site);
Value emitSlice(Lowering& out, const Site& site);
Value emitPad(Lowering& out, const Site& site);

/// The TFLite ReLU with these bounds, if there is one.
const OpDef* reluFor(edge::Bounds bounds);
/// For avg_pool2d, max_pool2d, and an adaptive pool whose output size divides its input's.
kernels::Window poolWindowAt(const Site& site);

} // namespace dg::neutron
