#pragma once

#include "engine/ir/builder.h"
#include "engine/kernels/window.h"

// The PyTorch ops that passes, rules and emitters refer to, under ExecuTorch's names, by the file that defines them.
namespace dg::edge {

// activation.cpp
extern const OpDef kRelu, kHardtanh, kClamp, kSigmoid, kTanh, kGelu, kLeakyRelu, kHardsigmoid, kHardswish, kSilu;
extern const OpDef kAbs, kNeg, kExp, kLog, kErf, kSqrt, kRsqrt, kReciprocal, kPow, kSin, kCos, kFloor, kCeil, kPrelu;
extern const OpDef kRound, kTrunc, kSign;

struct Bounds {
    double min, max;
    bool operator==(const Bounds&) const = default;
};
/// For an op that `Clamps`. A missing bound is infinite.
Bounds clampBounds(const Node& node);

// arithmetic.cpp
extern const OpDef kAdd, kSub, kMul, kDiv, kMaximum, kMinimum, kCast, kFloorDivide;
extern const OpDef kRoundedDiv, kRemainder, kTensorPow, kAtan2;
Value withScalar(Builder& builder, const OpDef& op, Value value, double scalar);
/// Scales and shifts each channel, where the operands are there.
Value perChannelAffine(Builder& builder, Value value, Value gain, Value shift);
/// A constant, from the position of each element. It is computed on first use.
Value generated(Builder& builder, const Type& type, std::function<double(int64_t)> element);
DType promoted(DType a, DType b);

// weighted.cpp
extern const OpDef kConvolution, kPaddedConvolution, kLinear, kAddmm, kMm, kBmm;

struct WeightedOperands {
    size_t input, weight, bias;
    /// The weight's axis that runs over output channels.
    int64_t channelAxis;
    /// That axis is shorter only in a grouped transposed convolution.
    int64_t channels;
};
/// Operand positions, for an op that is `Weighted`. The bias may be absent.
WeightedOperands weightedOperands(const Node& node);
kernels::Window convolutionWindow(const Attrs& attrs, const Shape& weight);

// volume.cpp
extern const OpDef kConvolution3d, kTransposedConvolution3d;
/// An attribute's values for depth, height and width.
Ints alongVolume(const Attrs& attrs, std::string_view name);

// pool.cpp
extern const OpDef kAvgPool, kAdaptiveAvgPool, kMaxPool, kAdaptiveMaxPool;
kernels::Window poolWindow(const Attrs& attrs);

// reduction.cpp
extern const OpDef kMean, kSum, kAmax, kAmin, kArgmax, kArgmin, kSort, kCumsum, kProd;
extern const OpDef kAnyAlong, kAnyOfAll, kAllAlong, kAllOfAll;
/// An argmax whose positions are i32.
extern const OpDef kNarrowArgmax;
/// Sorted, for mean, sum and amax.
Ints reducedAxes(const Attrs& attrs, int64_t rank);
Value keepingAxes(Builder& builder, const OpDef& reduction, Value value, const Ints& axes);

// normalization.cpp
extern const OpDef kBatchNorm, kLayerNorm, kSoftmax;

// aten/statistics.cpp
extern const OpDef kRmsNorm;
/// What an RMS norm adds to the mean of the squares.
double rmsEpsilon(const Node& norm, DType dtype);

// movement.cpp
extern const OpDef kView, kPermute, kSlice, kSelect, kSplit, kCat, kPad, kExpand, kFlip, kClone;
/// Its strides count in the operand's row-major order.
extern const OpDef kStrided;
/// The same bytes, with or without a sign.
extern const OpDef kReinterpret;

struct SliceRange {
    int64_t axis, start, count, step;
};
/// For slice and select.
SliceRange sliceRange(const Attrs& attrs, const Type& input);

struct Padding {
    Ints before, after;
};
/// One value for each axis.
Padding padAmounts(const Attrs& attrs, int64_t rank);

/// Return their operand when they would change nothing.
Value view(Builder& builder, Value value, const Shape& shape);
Value permute(Builder& builder, Value value, const Ints& order);
Value transpose(Builder& builder, Value value, int64_t first, int64_t second);
Value slice(Builder& builder, Value value, int64_t axis, int64_t start, int64_t count);

// resampling.cpp
/// kBorderPad is `aten.pad` in a mode that repeats the tensor's own values.
extern const OpDef kUpsampleNearest, kUpsampleBilinear, kBorderPad;
/// Input positions for each output position along axis 2 or 3, in float as PyTorch has it.
float resizeStep(const Attrs& attrs, int64_t axis, int64_t from, int64_t to);
/// For kBorderPad: the position along an axis of `size` that the padded position `at` repeats.
int64_t borderSource(const std::string& mode, int64_t at, int64_t size);
/// The same, for the position `at` of a result with these amounts, which may be negative.
int64_t paddedSource(const std::string& mode, int64_t at, int64_t before, int64_t after, int64_t size);

// logic.cpp
extern const OpDef kEqual, kNotEqual, kLess, kLessEqual, kGreater, kGreaterEqual, kWhere;
extern const OpDef kLogicalAnd, kLogicalOr, kLogicalXor, kLogicalNot, kBitwiseAnd, kBitwiseOr, kBitwiseXor, kBitwiseNot;
extern const OpDef kShiftLeft, kShiftRight;

// indexing.cpp
extern const OpDef kEmbedding, kIndexSelect, kGather, kIndex, kIndexPut, kSliceScatter, kSelectScatter;
extern const OpDef kScatter, kScatterValue, kScatterAdd, kScatterReduce;
/// Whether the operand holds positions in the first.
bool isIndexOperand(const Node& node, size_t operand);

// control.cpp
/// kState is a buffer that the model changes, with its saved `value`; kStore writes its next one.
/// A store into an input that is `carried` makes that state too: each call gets what the one before has left in it.
extern const OpDef kCond, kState, kStore;
bool storesState(const Graph& graph, const Node& node);
bool isCarried(const Graph& graph, NodeId input);

// attention.cpp, einsum.cpp, recurrent.cpp
extern const OpDef kMatmul, kAttention, kEinsum, kGru;

// qdq.cpp
extern const OpDef kQuantize, kQuantizePerChannel, kDequantize, kDequantizePerChannel;
Value quantize(Builder& builder, Value real, const QuantPtr& quant);
Value dequantize(Builder& builder, Value codes, const QuantPtr& quant, DType real = DType::F32);

} // namespace dg::edge
