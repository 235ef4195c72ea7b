#pragma once

#include "engine/ir/op.h"

// What the op families share, and the list that each gives to the registry.
namespace dg::ops {

using OpList = std::vector<const OpDef*>;

OpList activationOps();
OpList arithmeticOps();
OpList weightedOps();
OpList poolOps();
OpList reductionOps();
OpList normalizationOps();
OpList movementOps();
OpList attentionOps();
OpList recurrentOps();
OpList logicOps();
OpList indexingOps();
OpList resamplingOps();
OpList controlOps();
OpList samplingOps();
OpList factoryOps();
OpList statisticOps();
OpList rearrangingOps();
OpList convPool1d3dOps();
OpList formulaOps();
OpList scatteringOps();
OpList fourierOps();
OpList fakeQuantizeOps();
OpList primOps();
OpList selectionOps();
OpList qdqOps();
OpList aliasOps();
OpList tfliteTensorOps();
OpList tfliteElementwiseOps();
OpList tfliteMovementOps();
OpList tfliteForeignOps();
OpList tosaTensorOps();
OpList tosaElementwiseOps();
OpList tosaMovementOps();
OpList cortexMLayerOps();
OpList cortexMElementwiseOps();

/// The ops that have a name in the code, and the rows of a table.
inline OpList listOf(std::span<const OpDef> rows, OpList named = {}) {
    for (const OpDef& op : rows) named.push_back(&op);
    return named;
}

inline Types likeFirst(const Operands& in) { return {in[0]}; }
/// Rejects an operand that is not floating point.
const Type& floatOperand(const Operands& in, size_t index);
inline Types likeFirstFloat(const Operands& in) { return {floatOperand(in, 0)}; }
/// Rejects an operand that is present and has another shape.
void expectShape(const Operands& in, size_t index, const Shape& shape);
/// Rejects parts that differ off the axis.
Shape concatenatedShape(const std::vector<const Type*>& parts, int64_t axis);
/// Rejects a shape that holds another number of elements. One size may be -1.
Shape reshapedShape(const Type& input, Shape shape);
/// Rejects a region that leaves the input.
Shape croppedShape(const Type& input, const Ints& begin, const Shape& size);
/// `paddings` holds the amounts before and after each axis in turn. Rejects negative ones.
Shape paddedShape(const Type& input, const Ints& paddings);
Ints paddingBefore(const Ints& paddings);

} // namespace dg::ops
