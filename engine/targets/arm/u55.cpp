// The limits of the Ethos-U55 and U65, as ExecuTorch 1.5 checks them.
#include "engine/passes/remedies.h"
#include "engine/targets/arm/arm.h"
#include "engine/targets/arm/emitters.h"

#include <algorithm>

namespace dg::arm {
namespace {

using kernels::Window;

constexpr int64_t kKernelSide = 64, kKernelArea = 4096, kPoolArea = 65536, kPaddedPoolSide = 8;

bool isTransposed(const OpView& op) { return op.attrs().flag("transposed"); }

Check imageSize(const OpView& op) {
    const Type& image = op.type(0);
    return firstOf({atMost("the number of channels", image.size(-3), kLongestAxis),
                    atMost("the input's height", image.size(-2), kLongestAxis),
                    atMost("the input's width", image.size(-1), kLongestAxis)});
}

Check singleBatch(const OpView& op) { return atMost("the batch size", op.type(0).size(0), 1); }

Check convolutionSize(const OpView& op) {
    if (isTransposed(op) || op.attrs().integer("groups") == op.type(0).size(1)) return imageSize(op);
    return atMost("the number of input channels", op.type(0).size(1), kLongestAxis);
}

Check convolutionKernel(const OpView& op) {
    const Shape& weight = op.shape(1);
    return firstOf({isTransposed(op) ? atMost("the kernel's height", weight[2], kKernelSide)
                                     : atMost("the kernel's width", weight[3], kKernelSide),
                    atMost("the kernel's area", weight[2] * weight[3], kKernelArea)});
}

Check transposedStride(const OpView& op, const Window& window) {
    const auto isFlat = [&](size_t axis) { return op.shape(0)[axis + 2] == 1 && window.kernel[axis] == 1; };
    const Ints& stride = window.stride;
    if (stride == Ints{1, 1} || stride == Ints{2, 2} || (stride == Ints{1, 2} && isFlat(0)) ||
        (stride == Ints{2, 1} && isFlat(1)))
        return {};
    return mismatch("the stride", toString(stride), "[1,1] or [2,2]",
                    "A stride of 2 on one axis only needs an input and a kernel of size 1 on the other.");
}

Check convolutionStride(const OpView& op) {
    const Window window = edge::convolutionWindow(op.attrs(), op.shape(1));
    if (isTransposed(op)) return transposedStride(op, window);
    for (const size_t axis : {0, 1}) {
        if (!window.pads() && window.dilation[axis] == 1) continue;
        if (Check failed =
                atMost(axis == 0 ? "the stride's height" : "the stride's width", window.stride[axis], kLargestStride,
                       "A larger stride is allowed only with no padding and no dilation. Pad in an op of its own."))
            return failed;
    }
    return {};
}

Check poolKernel(const OpView& op) {
    const Window window = edge::poolWindow(op.attrs());
    const bool padsItself = op.node.is(edge::kAvgPool) && window.pads() && !op.attrs().flag("count_include_pad");
    return firstOf({padsItself ? atMost("the kernel's longer side", std::ranges::max(window.kernel), kPaddedPoolSide,
                                        "That holds when the padding is not counted.")
                               : Check{},
                    atMost("the kernel's width", window.kernel[1], kWidestPool),
                    atMost("the kernel's area", window.kernel[0] * window.kernel[1], kPoolArea)});
}

Check poolStride(const OpView& op) {
    const Window window = edge::poolWindow(op.attrs());
    if (!op.node.is(edge::kMaxPool) || !poolsAxisByAxis(window))
        return atMost("the stride", std::ranges::max(window.stride), kLargestStride,
                      "Use two pools with smaller strides.");
    return firstOf(
        {atMost("the kernel's height", window.kernel[0], kWidestPool),
         atMost("the number of window rows", op.node.type().size(-2) * op.node.type().size(-1) * window.kernel[0],
                kLongestAxis, "A stride above 3 is lowered by giving each row of each window a row of its own.")});
}

Check reductionSize(const OpView& op) {
    Shape shape = op.shape(0);
    const bool isMean = op.node.is(edge::kMean);
    if (isImageMean(op.node)) return {};
    for (const int64_t axis : edge::reducedAxes(op.attrs(), std::ssize(shape))) {
        if (isMean && shape[axis] == 1) continue;
        if (Check failed = firstOf({isMean ? Check{} : atMost("the summed axis", shape[axis], kLongestAxis),
                                    atMost("the product of the axes before the summed one",
                                           elementCount({shape.begin(), shape.begin() + axis}), kLongestAxis),
                                    atMost("the product of the axes after the summed one",
                                           elementCount({shape.begin() + axis + 1, shape.end()}), kLongestAxis)}))
            return failed;
        if (isMean) shape[axis] = 1;
    }
    return {};
}

Check resizeFactor(const OpView& op) {
    const auto factor = [&](int64_t axis) {
        return static_cast<double>(op.node.type().size(axis)) / static_cast<double>(op.type(0).size(axis));
    };
    const double height = factor(2), width = factor(3);
    if (height == width && (height == 2 || height == 4 || height == 8)) return {};
    return mismatch("the factor",
                    height == width ? fmt::format("{:g}", height) : fmt::format("{:g}×{:g}", height, width),
                    "2, 4 or 8 on both axes");
}

Check flipAxis(const OpView& op) {
    const Ints axes = op.attrs().ints("dims");
    const int64_t rank = op.type(0).rank();
    if (rank == 4 && axes.size() == 1 && (normalAxis(axes[0], 4) == 1 || normalAxis(axes[0], 4) == 2)) return {};
    return mismatch("the flip", fmt::format("along {} at rank {}", toString(axes), rank), "along [1] or [2] at rank 4");
}

Check narrowMatmul(const OpView& op) {
    if (!op.quant(0) || op.quant(0)->dtype == DType::I8 || (op.node.is(edge::kMm) && op.constant(1))) return {};
    return mismatch("the type of a matrix product", toString(op.quant(0)->dtype), "i8");
}

Check absent(const OpView& op) {
    return Finding{fmt::format("the U55 has no operator for {}", op.node.shortOpName()), "The U85 has."};
}

Check narrowMaximum(const OpView& op) {
    return op.type(0).dtype == DType::I32 ? Check(mismatch("its type", "i32", "i8 or i16")) : Check();
}

} // namespace

std::vector<Remedy> u55Remedies() {
    using namespace passes;
    const auto splitsItself = [](const Node& pool) {
        return pool.is(edge::kMaxPool) && poolsAxisByAxis(edge::poolWindow(pool.attrs));
    };
    return {{restateLargePools({kLargestStride, kWidestPool, splitsItself})},
            {restateLargeStrides(kLargestStride)},
            {upsampleByCopies([](int64_t height, int64_t width) {
                return height == width && (height == 2 || height == 4 || height == 8);
            })}};
}

Check u55Volume(const Attrs& attrs, const Shape& weight) {
    return firstOf({atMost("the last axis of a 3-D kernel", weight.back(), 1),
                    atMost("the stride along the last axis", edge::alongVolume(attrs, "stride").back(), 1)});
}

std::map<const OpDef*, Rules> u55Rules() {
    using namespace edge;
    const auto rule = [](const char* id, Check (*check)(const OpView&)) { return Rule{id, Level::Hardware, check}; };
    const Rule batch = rule("u55-batch", singleBatch), matmul = rule("u55-matmul", narrowMatmul),
               reduction = rule("u55-reduction", reductionSize);
    const Rule size = rule("u55-size", imageSize), kernel = rule("u55-kernel", poolKernel),
               stride = rule("u55-stride", poolStride);
    std::map<const OpDef*, Rules> rules{{&kConvolution,
                                         {rule("u55-size", convolutionSize), rule("u55-kernel", convolutionKernel),
                                          rule("u55-stride", convolutionStride)}},
                                        {&kAvgPool, {batch, size, kernel, stride}},
                                        {&kMaxPool, {size, kernel, stride}},
                                        {&kSum, {reduction}},
                                        {&kMean, {reduction}},
                                        {&kAmax, {rule("u55-dtype", narrowMaximum)}},
                                        {&kAmin, {rule("u55-dtype", narrowMaximum)}},
                                        {&kUpsampleNearest, {batch, rule("u55-resize", resizeFactor)}},
                                        {&kFlip, {rule("u55-flip", flipAxis)}},
                                        {&kMm, {matmul}},
                                        {&kBmm, {matmul}}};
    for (const OpDef* op : {&kEqual, &kNotEqual, &kLess, &kLessEqual, &kGreater, &kGreaterEqual, &kLogicalAnd,
                            &kLogicalOr, &kLogicalXor, &kLogicalNot, &kBitwiseAnd, &kBitwiseOr, &kBitwiseXor,
                            &kBitwiseNot, &kWhere, &kEmbedding, &kIndexSelect, &kIndex, &kUpsampleBilinear})
        rules[op] = {rule("u55-op", absent)};
    return rules;
}

} // namespace dg::arm
