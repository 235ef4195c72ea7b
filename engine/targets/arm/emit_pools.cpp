#include "engine/kernels/movement.h"
#include "engine/ops/tosa/tosa.h"
#include "engine/support/rounding.h"
#include "engine/targets/arm/building_blocks.h"
#include "engine/targets/arm/emitters.h"

#include <cmath>
#include <numeric>
#include <utility>

namespace dg::arm {
namespace {

using kernels::Window;

Value pooled(Lowering& out, const OpDef& op, Value image, Window window, Attrs attrs) {
    image = fittedTo(out, image, window);
    for (const size_t axis : {0, 1})
        if (window.outputSize(axis, out.shape(image)[axis + 1]) == 1) window.stride[axis] = 1;
    attrs.set("kernel", window.kernel);
    return out.add(op, {image}, attrs.with("stride", window.stride).with("pad", padList(window)));
}

bool changesScale(const OpView& op) { return op.quant(0) && !op.quant(0)->sameEncoding(*op.resultQuant()); }

/// Whether each Ethos-U takes it as a convolution's.
bool suitsConvolution(const Window& window) {
    return !window.pads() && !window.roundsUp && std::ranges::max(window.kernel) <= kTallestConvolution;
}

/// AVG_POOL2D rounds to its operand's scale. A depthwise convolution with ones keeps the whole sum for a finer one.
Value averagedByConvolution(Lowering& out, const OpView& op, Value image, Window window) {
    image = fittedTo(out, image, window);
    for (const size_t axis : {0, 1})
        if (window.outputSize(axis, out.shape(image)[axis + 1]) == 1) window.stride[axis] = 1;
    const Quant& quant = *op.quant(0);
    const int64_t channels = out.shape(image)[3], taps = elementCount(window.kernel);
    // A convolution with one column of results leaves most of an Ethos-U idle, so it sums the columns side by side.
    // Sums of 16-bit codes have 48 bits, which nothing can add up.
    const bool sumsColumns =
        quant.dtype == DType::I8 && out.shape(image)[2] == window.kernel[1] && std::ranges::min(window.kernel) > 1;
    if (sumsColumns) window.kernel[1] = 1;
    const Tensor ones =
        kernels::broadcast(Tensor::of({DType::I8, {}}, {1}), {window.kernel[0], window.kernel[1], channels, 1});
    const Tensor noBias(Type{tosa::accumulatorOf(quant.dtype), {channels}});
    const Attrs attrs{{"input_zp", quant.zeroPoint()},
                      {"weight_zp", int64_t{0}},
                      {"pad", padList(window)},
                      {"stride", window.stride},
                      {"dilation", window.dilation}};
    Value sums = out.add(tosa::kDepthwiseConv, {image, out.constant(ones), out.constant(noBias)}, attrs);
    if (sumsColumns) sums = out.add(tosa::kReduceSum, {sums}, {{"axis", int64_t{2}}});
    return narrowed(out, op, sums, {quant.scale() / static_cast<double>(taps)});
}

/// At the result's scale.
Value averaged(Lowering& out, const OpView& op, Value image, const Window& window) {
    if (changesScale(op) && suitsConvolution(window)) return averagedByConvolution(out, op, image, window);
    const int64_t zeroPoint = zeroPointOf(op.quant(0));
    const Value pool = pooled(out, tosa::kAvgPool, image, window, {{"input_zp", zeroPoint}, {"output_zp", zeroPoint}});
    return atResultScale(out, op, pool, op.quant(0));
}

/// Sums one axis. A long one is summed in two rounds.
Value summed(Lowering& out, Value value, int64_t axis) {
    Shape shape = out.shape(value);
    const int64_t length = std::exchange(shape[axis], 1);
    const int64_t before = elementCount({shape.begin(), shape.begin() + axis}), after = elementCount(shape) / before;
    if (length == 1) return value;
    if (length <= kLongestAxis) return out.add(tosa::kReduceSum, {value}, {{"axis", axis}});
    const int64_t runs = divideUp(length, kLongestAxis), run = divideUp(length, runs);
    value = padded(out, out.reshaped(value, {before, length, after}), {0, 0, 0}, {0, runs * run - length, 0}, 0);
    value = summed(out, out.reshaped(value, {before, runs, run, after}), 2);
    return out.reshaped(summed(out, value, 1), shape);
}

/// MAX_POOL2D has no dilation. Along each axis in turn, this stacks what each tap sees, and takes the largest.
Value dilatedMaxPool(Lowering& out, Value image, Window window) {
    image = fittedTo(out, image, window);
    const DType dtype = out.type(image).dtype;
    const Shape size = out.shape(image);
    image = padded(out, image, {0, window.padBefore[0], window.padBefore[1], 0},
                   {0, window.padAfter[0], window.padAfter[1], 0},
                   isFloat(dtype) ? -INFINITY : static_cast<double>(lowestOf(dtype)));
    for (const int64_t axis : {0, 1}) {
        Shape shape = out.shape(image);
        shape[axis + 1] = window.outputSize(axis, size[axis + 1]);
        Values taps;
        for (int64_t tap = 0; tap < window.kernel[axis]; ++tap) {
            const Value seen =
                everyNth(out, image, axis + 1, tap * window.dilation[axis], shape[axis + 1], window.stride[axis]);
            taps.push_back(out.reshaped(seen, {shape[0] * shape[1], 1, shape[2] * shape[3]}));
        }
        image = out.reshaped(out.add(tosa::kReduceMax, {joined(out, taps, 1)}, {{"axis", int64_t{1}}}), shape);
    }
    return image;
}

} // namespace

Ints largestAdaptiveKernel(const OpView& op) {
    Ints kernel{1, 1};
    for (const int64_t axis : {0, 1})
        for (const kernels::Span& span :
             kernels::adaptiveSpans(op.type(0).size(axis - 2), op.node.type().size(axis - 2)))
            kernel[axis] = std::max(kernel[axis], span.count());
    return kernel;
}

bool isImageMean(const Node& node) {
    if (!node.is(edge::kMean) || !node.attrs.has("dim") || node.attrs.ints("dim").size() != 2) return false;
    return node.type().rank() == (node.attrs.flag("keepdim") ? 4 : 2) && edge::reducedAxes(node.attrs, 4) == Ints{2, 3};
}

bool poolsAxisByAxis(const Window& window) {
    return std::ranges::max(window.stride) > kLargestStride && window.kernel == window.stride && !window.pads() &&
           !window.roundsUp && window.dilation == Ints{1, 1};
}

Value emitAvgPool(Lowering& out, const OpView& op) {
    Window window = edge::poolWindow(op.attrs());
    Value image = out.operand(op, 0);
    if (op.attrs().flag("count_include_pad")) {
        // TOSA never counts its own padding, so that is kept for what the last window overhangs.
        const Ints pad{0, window.padBefore[0], window.padBefore[1], 0};
        Ints overhang;
        for (const size_t axis : {0, 1})
            overhang.push_back(std::max<int64_t>(-window.leftOver(axis, out.shape(image)[axis + 1]), 0));
        image = padded(out, image, pad, pad, static_cast<double>(zeroPointOf(op.quant(0))));
        window = {.kernel = window.kernel, .stride = window.stride, .padAfter = overhang};
        for (const int64_t axis : {0, 1}) {
            const int64_t reach = (op.node.type().size(axis + 2) - 1) * window.stride[axis] + window.kernel[axis];
            image = sliced(out, image, axis + 1, 0, std::min(reach, out.shape(image)[axis + 1]));
        }
    }
    return averaged(out, op, image, window);
}

Value emitAdaptiveAvgPool(Lowering& out, const OpView& op) {
    const Shape &from = op.shape(0), &to = op.node.type().shape;
    const Value image = out.operand(op, 0);
    const Ints size{from[2] / to[2], from[3] / to[3]};
    if (from[2] % to[2] == 0 && from[3] % to[3] == 0 && std::ranges::max(size) <= kLargestStride)
        return averaged(out, op, image, {size, size});

    Values rows;
    for (const kernels::Span& row : kernels::adaptiveSpans(from[2], to[2])) {
        Values cells;
        for (const kernels::Span& column : kernels::adaptiveSpans(from[3], to[3])) {
            const Value cell =
                cropped(out, image, {0, row.begin, column.begin, 0}, {from[0], row.count(), column.count(), from[1]});
            cells.push_back(averaged(out, op, cell, {{row.count(), column.count()}}));
        }
        rows.push_back(joined(out, cells, 2));
    }
    return joined(out, rows, 1);
}

Value emitMaxPool(Lowering& out, const OpView& op) {
    Window window = edge::poolWindow(op.attrs());
    if (window.dilation != Ints{1, 1})
        return atResultScale(out, op, dilatedMaxPool(out, out.operand(op, 0), window), op.quant(0));
    if (!poolsAxisByAxis(window))
        return atResultScale(out, op, pooled(out, tosa::kMaxPool, out.operand(op, 0), window, {}), op.quant(0));

    // Each window's row becomes a row of its own, so that no stride is needed; then each window's column does.
    const Shape result = inLayout(op, op.node.type().shape);
    const int64_t batch = result[0], height = result[1], width = result[2], channels = result[3];
    const Value rows = out.reshaped(fittedTo(out, out.operand(op, 0), window),
                                    {batch, height * window.kernel[0] * width, window.kernel[1], channels});
    const Value across = pooled(out, tosa::kMaxPool, rows, {{1, window.kernel[1]}}, {});
    const Value columns =
        out.transposed(out.reshaped(across, {batch * height, window.kernel[0], width, channels}), {0, 2, 1, 3});
    const Value down =
        pooled(out, tosa::kMaxPool, out.reshaped(columns, {batch, height * width, window.kernel[0], channels}),
               {{1, window.kernel[0]}}, {});
    return atResultScale(out, op, out.reshaped(down, result), op.quant(0));
}

Value emitSumOrMean(Lowering& out, const OpView& op) {
    const Shape result = inLayout(op, op.node.type().shape);
    const Shape& input = op.shape(0);
    if (isImageMean(op.node) && input[0] == 1 && input[1] <= kLongestAxis) {
        const Window whole{{input[2], input[3]}};
        if (changesScale(op) ? suitsConvolution(whole) : std::ranges::max(whole.kernel) <= kTallestPool)
            return out.reshaped(averaged(out, op, out.operand(op, 0, /*channelsLast=*/true), whole), result);
    }

    const Reduction reduction = reductionOperand(out, op);
    const QuantPtr quant = op.quant(0);
    const double share = op.node.is(edge::kMean)
                             ? static_cast<double>(elementCount(result)) / static_cast<double>(elementCount(input))
                             : 1;
    Value sum = quant ? widened(out, reduction.operand, *quant, quant->scale()) : reduction.operand;
    for (const int64_t axis : reduction.axes) sum = summed(out, sum, axis);
    sum = out.reshaped(sum, result);
    if (quant) return narrowed(out, op, sum, {quant->scale() * share});
    if (share == 1) return sum;
    return out.add(tosa::kMul,
                   {sum, out.constant(Tensor::of({out.type(sum).dtype, Shape(result.size(), 1)}, {share}))});
}

Value emitExtreme(Lowering& out, const OpView& op) {
    auto [value, axes] = reductionOperand(out, op);
    for (const int64_t axis : axes)
        value = out.add(op.node.is(edge::kAmax) ? tosa::kReduceMax : tosa::kReduceMin, {value}, {{"axis", axis}});
    return atResultScale(out, op, out.reshaped(value, inLayout(op, op.node.type().shape)), op.quant(0));
}

/// Each Ethos-U looks along the last axis only.
Value emitArgmax(Lowering& out, const OpView& op) {
    const int64_t rows = op.node.type().count();
    Value value = out.operand(op, 0, /*channelsLast=*/false);
    if (op.attrs().has("dim") && rows > 1) {
        const Reduction reduction = reductionOperand(out, op);
        const Shape shape = out.shape(reduction.operand);
        const int64_t axis = reduction.axes.front(), before = elementCount({shape.begin(), shape.begin() + axis});
        value = reduction.operand;
        if (before < rows) value = out.transposed(out.reshaped(value, {before, shape[axis], rows / before}), {0, 2, 1});
    }
    value = out.reshaped(value, {rows, op.type(0).count() / rows});
    return out.reshaped(out.add(tosa::kArgmax, {value}, {{"axis", int64_t{1}}}), op.node.type().shape);
}

Value emitFold(Lowering& out, const OpView& op) {
    const std::string_view name = op.node.shortOpName();
    const OpDef& fold = name == "prod" ? tosa::kReduceProduct : (name == "any" ? tosa::kReduceAny : tosa::kReduceAll);
    auto [value, axes] = reductionOperand(out, op);
    for (const int64_t axis : axes) value = out.add(fold, {value}, {{"axis", axis}});
    return out.reshaped(value, op.node.type().shape);
}

Value emitUpsample(Lowering& out, const OpView& op) {
    const bool nearest = op.node.is(edge::kUpsampleNearest), aligned = !nearest && op.attrs().flag("align_corners");
    Ints scale, offset, border;
    for (const int64_t axis : {2, 3}) {
        const int64_t from = op.type(0).size(axis), to = op.node.type().size(axis);
        const int64_t ends = aligned && from > 1 && to > 1 ? 1 : 0, common = std::gcd(from - ends, to - ends);
        const int64_t n = 2 * (to - ends) / common, d = 2 * (from - ends) / common;
        scale.insert(scale.end(), {n, d});
        // TOSA rounds to the nearest position, so that offset moves each sample just past the start of its pixel.
        const int64_t bilinearOffset = aligned ? 0 : d / 2 - n / 2;
        offset.push_back(nearest ? 1 - n / 2 : bilinearOffset);
        border.push_back(d * (to - 1) - n * (from - 1) + offset.back());
    }
    const Value resized = out.add(tosa::kResize, {out.operand(op, 0)},
                                  {{"scale", scale},
                                   {"offset", offset},
                                   {"border", border},
                                   {"mode", nearest ? tosa::kNearest : tosa::kBilinear}});
    const QuantPtr from = op.quant(0);
    if (nearest || !from) return atResultScale(out, op, resized, from);
    const double share = 1 / static_cast<double>(scale[0] * scale[2]);
    return atResultScale(out, op, rescale(out, resized, {share}, 0, from->dtype, 0), from);
}

} // namespace dg::arm
