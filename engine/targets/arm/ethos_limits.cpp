// The limits of the Ethos-U that no rewrite gets around.
#include "engine/passes/remedies.h"
#include "engine/support/rounding.h"
#include "engine/targets/arm/emitters.h"
#include "engine/targets/arm/ethos.h"

#include <algorithm>

namespace dg::arm {
namespace {

constexpr int64_t kConvolutionArea = 4096, kPoolArea = 65536, kMostPoolPieces = 256;
constexpr int64_t kLargestWeightSum = 127 * kLongestAxis;

Rule refusedByVela(const char* id, Check (*check)(const OpView&)) {
    return {.id = id, .level = Level::Hardware, .check = check, .isFinal = true};
}

/// Vela does not check these, so they can be forced.
Rule pastTheNpu(const char* id, Check (*check)(const OpView&)) { return {id, Level::Hardware, check}; }

bool isTransposed(const OpView& op) { return op.attrs().flag("transposed"); }

Check convolutionDepth(const OpView& op) {
    const kernels::Window window = edge::convolutionWindow(op.attrs(), op.shape(1));
    const int64_t channels = op.type(0).size(1), groups = op.attrs().integer("groups");
    if (!isTransposed(op) && groups > 1 && groups == channels)
        return atMost("the number of channels", op.node.type().size(1), kLongestAxis);
    if (!isTransposed(op) && window.kernel == Ints{1, 1} && window.stride == Ints{1, 1} && !window.pads()) return {};
    return atMost("the number of input channels", channels / groups, kLongestAxis);
}

Check poolDepth(const OpView& op) { return atMost("the number of channels", op.type(0).size(-3), kLongestAxis); }

Check weightSum(const OpView& op) {
    const auto at = edge::weightedOperands(op.node);
    const Tensor* weight = op.constant(at.weight);
    if (!op.cluster() || !weight || at.channels == 0 || weight->count() / at.channels <= kLongestAxis) return {};
    const Shape& shape = weight->shape();
    const int64_t inner = elementCount({shape.begin() + at.channelAxis + 1, shape.end()});
    const Ints codes = weight->ints();
    Ints sums(shape[at.channelAxis]);
    for (int64_t i = 0; i < std::ssize(codes); ++i) sums[i / inner % std::ssize(sums)] += std::abs(codes[i]);
    return atMost("the sum of a channel's weights, without their signs,", std::ranges::max(sums), kLargestWeightSum,
                  "The accumulator could overflow.");
}

Check convolutionArea(const OpView& op) {
    return atMost("the kernel's area", op.shape(1)[2] * op.shape(1)[3], kConvolutionArea);
}

Check convolutionStride(const OpView& op) {
    const kernels::Window window = edge::convolutionWindow(op.attrs(), op.shape(1));
    const bool isDepthwise = op.attrs().integer("groups") > 1 && op.shape(1)[1] == 1;
    if (isTransposed(op) || isDepthwise || (!window.pads() && window.dilation == Ints{1, 1})) return {};
    for (const int64_t axis : {0, 1}) {
        if (op.node.type().size(axis + 2) == 1) continue;
        if (Check failed =
                atMost(axis == 0 ? "the stride's height" : "the stride's width", window.stride[axis], kLargestStride,
                       "A larger stride is allowed only with no padding and no dilation. Pad in an op of its own."))
            return failed;
    }
    return {};
}

Check poolArea(const Node& pool) {
    const kernels::Window window = edge::poolWindow(pool.attrs);
    if (pool.is(edge::kMaxPool) && poolsAxisByAxis(window)) return {};
    return atMost("the kernel's area", elementCount(window.kernel), kPoolArea);
}

/// Each window that reaches into the padding becomes a pool of its own. Padding that is counted is no obstacle.
Check poolPieces(const Node& pool) {
    const kernels::Window window = edge::poolWindow(pool.attrs);
    const bool averages = pool.is(edge::kAvgPool);
    if ((averages && pool.attrs.flag("count_include_pad")) || !poolsInPieces(window, averages)) return {};
    int64_t pieces = 1;
    for (const int64_t axis : {0, 1})
        pieces *= std::min(pool.type().size(axis - 2), 2 * divideUp(window.padBefore[axis], window.stride[axis]) + 1);
    return atMost("the number of differently padded windows", pieces, kMostPoolPieces, "Pad in an op of its own.");
}

Check adaptivePoolArea(const OpView& op) {
    return atMost("the kernel's area", elementCount(largestAdaptiveKernel(op)), kPoolArea);
}

bool isResizeFactor(double height, double width) {
    return height == width && (height == 2 || height == 4 || height == 8);
}

Check resizeFactor(const OpView& op) {
    const auto factor = [&](int64_t axis) {
        return static_cast<double>(op.node.type().size(axis)) / static_cast<double>(op.type(0).size(axis));
    };
    const double height = factor(2), width = factor(3);
    if (isResizeFactor(height, width)) return {};
    return mismatch("the factor",
                    height == width ? fmt::format("{:g}", height) : fmt::format("{:g}×{:g}", height, width),
                    "2, 4 or 8 on both axes");
}

Check matmulOperands(const OpView& op) {
    if (op.node.is(edge::kMm) && op.constant(1)) return {};
    if (op.quant(0) && op.quant(0)->dtype != DType::I8)
        return mismatch("the type of a matrix product", toString(op.quant(0)->dtype), "i8");
    return atMost("the second operand's longest axis", std::ranges::max(op.shape(1)), kLongestAxis);
}

Check matmulDepth(const OpView& op) {
    if (op.node.is(edge::kMm) && op.constant(1)) return {};
    return atMost("the length of the summed axis", op.type(0).size(-1), kLongestAxis);
}

Check absent(const OpView& op) {
    return Finding{fmt::format("the U55 has no operator for {}", op.node.shortOpName()), "The U85 has."};
}

Check narrowOperand(const OpView& op) {
    return op.type(0).dtype == DType::I32 ? Check(mismatch("its type", "i32", "i8 or i16")) : Check();
}

Check wordOperand(const OpView& op) {
    return op.type(0).dtype == DType::I32 ? Check() : mismatch("its type", toString(op.type(0).dtype), "i32");
}

Check dividesIntegers(const OpView& op) {
    return isFloat(op.node.type().dtype) ? Check() : Finding{"the U55 cannot divide integers", "The U85 can."};
}

int64_t argmaxDepth(const OpView& op) { return op.type(0).count() / std::max<int64_t>(op.node.type().count(), 1); }

Check argmaxSize(const OpView& op) {
    return firstOf({atMost("the length of the searched axis", argmaxDepth(op), kLongestAxis),
                    atMost("the number of results", op.node.type().count(), kLongestAxis * kMostOperations)});
}

/// It packs each position into seven bits beside the code, and takes the largest.
Check argmaxForm(const OpView& op) {
    if (op.type(0).dtype == DType::I16) return mismatch("its type", "i16", "i8");
    return atMost("the length of the searched axis", argmaxDepth(op), 127);
}

void addU55Rules(std::map<const OpDef*, Rules>& rules) {
    using namespace edge;
    rules[&kConvolution].push_back(pastTheNpu("u55-kernel", convolutionArea));
    rules[&kConvolution].push_back(refusedByVela("u55-stride", convolutionStride));
    for (const OpDef* op : {&kAvgPool, &kMaxPool}) {
        rules[op].push_back(pastTheNpu("u55-kernel", [](const OpView& pool) { return poolArea(pool.node); }));
        rules[op].push_back(refusedByVela("u55-padding", [](const OpView& pool) { return poolPieces(pool.node); }));
    }
    rules[&kAdaptiveAvgPool].push_back(pastTheNpu("u55-kernel", adaptivePoolArea));
    rules[&kUpsampleNearest] = {refusedByVela("u55-resize", resizeFactor)};
    for (const OpDef* op : {&kMm, &kBmm}) rules[op].push_back(refusedByVela("u55-matmul", matmulOperands));
    for (const OpDef* op : {&kAmax, &kAmin, &kFlip}) rules[op] = {refusedByVela("u55-dtype", narrowOperand)};
    for (const OpDef* op :
         {&kEqual,     &kNotEqual,   &kLess,        &kLessEqual,  &kGreater,          &kGreaterEqual, &kLogicalAnd,
          &kLogicalOr, &kLogicalXor, &kLogicalNot,  &kBitwiseAnd, &kBitwiseOr,        &kBitwiseXor,   &kBitwiseNot,
          &kWhere,     &kEmbedding,  &kIndexSelect, &kIndex,      &kUpsampleBilinear, &kIndexPut,     &kGather,
          &kScatter,   &kAnyAlong,   &kAnyOfAll,    &kAllAlong,   &kAllOfAll})
        rules[op] = {refusedByVela("u55-op", absent)};
    for (const OpDef* op : {&kFloorDivide, &kRoundedDiv, &kRemainder})
        rules[op] = {refusedByVela("u55-dtype", dividesIntegers)};
    for (const OpDef* op : {&kShiftLeft, &kShiftRight}) rules[op] = {refusedByVela("u55-dtype", wordOperand)};
    rules[&kSign] = {refusedByVela("u55-dtype", narrowOperand)};
    rules[&kNarrowArgmax].push_back(refusedByVela("u55-argmax", argmaxForm));
}

} // namespace

std::map<const OpDef*, Rules> ethosRules(Ethos ethos) {
    using namespace edge;
    std::map<const OpDef*, Rules> rules;
    if (ethos == Ethos::None) return rules;
    rules[&kConvolution] = {refusedByVela("ethos-channels", convolutionDepth)};
    for (const OpDef* op : {&kAvgPool, &kMaxPool, &kAdaptiveAvgPool})
        rules[op] = {refusedByVela("ethos-channels", poolDepth)};
    for (const OpDef* op : {&kMm, &kBmm}) rules[op] = {refusedByVela("ethos-channels", matmulDepth)};
    for (const OpDef* op : {&kConvolution, &kLinear, &kAddmm, &kMm})
        rules[op].push_back(pastTheNpu("ethos-weight-sum", weightSum));
    rules[&kNarrowArgmax] = {refusedByVela("ethos-channels", argmaxSize)};
    if (ethos == Ethos::U55) addU55Rules(rules);
    return rules;
}

std::vector<Remedy> u55Remedies() {
    using namespace passes;
    const auto isTaken = [](const Node& pool) { return !poolArea(pool) && !poolPieces(pool); };
    return {{restateLargePools({kLargestStride, kTallestPool, isTaken})},
            {restateLargeStrides(kLargestStride)},
            {upsampleByCopies([](int64_t height, int64_t width) {
                return isResizeFactor(static_cast<double>(height), static_cast<double>(width));
            })}};
}

} // namespace dg::arm
