// Restates the TOSA convolutions and pools that Vela refuses. Each form gives the same codes.
#include "engine/kernels/movement.h"
#include "engine/ops/tosa/tosa.h"
#include "engine/passes/shared_rewrites.h"
#include "engine/support/rounding.h"
#include "engine/targets/arm/arm.h"
#include "engine/targets/arm/building_blocks.h"

namespace dg::arm {
namespace {

constexpr int64_t kLargestPaddedAverage = 8;
/// Past its largest stride, Vela makes an operation for each pixel of a pool's result.
constexpr int64_t kMostUnrolledPixels = 1024;
/// For the U85, with padding or a dilation, it makes some for each position in the kernel instead.
constexpr int64_t kMostUnrolledTaps = 1024;

/// A pool, or a convolution with its RESCALE, which Vela needs right behind it.
struct SlidingOp {
    const OpDef* op;
    Value image;
    Attrs attrs;
    kernels::Window window = {};
    /// Absent for a pool.
    Tensor weight = {};
    Value bias = {};
    Attrs rescale = {};

    bool is(const OpDef& other) const { return op == &other; }
};

std::optional<SlidingOp> slidingOpEndingAt(const Rewriter& rw, const Node& last) {
    const Node& node = last.is(tosa::kRescale) ? rw.producer(last.input(0)) : last;
    const bool isPool = node.is(tosa::kAvgPool) || node.is(tosa::kMaxPool);
    const bool isConvolution = node.is(tosa::kConv) || node.is(tosa::kDepthwiseConv) || node.is(tosa::kTransposeConv);
    if (last.is(tosa::kRescale) ? !isConvolution || !rw.constantOf(node.input(1)) : !isPool) return std::nullopt;

    SlidingOp sliding{node.op, node.input(0), node.attrs};
    kernels::Window& window = sliding.window;
    const Ints pad = node.attrs.ints(node.is(tosa::kTransposeConv) ? "out_pad" : "pad");
    window = {.stride = node.attrs.ints("stride"), .padBefore = {pad[0], pad[2]}, .padAfter = {pad[1], pad[3]}};
    if (node.attrs.has("dilation")) window.dilation = node.attrs.ints("dilation");
    if (isPool) {
        window.kernel = node.attrs.ints("kernel");
        return sliding;
    }
    sliding.weight = *rw.constantOf(node.input(1));
    sliding.bias = node.input(2);
    sliding.rescale = last.attrs;
    const size_t height = node.is(tosa::kDepthwiseConv) ? 0 : 1;
    window.kernel = {sliding.weight.shape()[height], sliding.weight.shape()[height + 1]};
    return sliding;
}

Value added(Builder& out, const SlidingOp& sliding) {
    const kernels::Window& window = sliding.window;
    const Attrs attrs = sliding.attrs.with("stride", window.stride).with("pad", padList(window));
    if (!sliding.weight) return out.add(*sliding.op, {sliding.image}, attrs.with("kernel", window.kernel));
    const Value sums = out.add(*sliding.op, {sliding.image, out.constant(sliding.weight), sliding.bias},
                               attrs.with("dilation", window.dilation));
    return out.add(tosa::kRescale, {sums}, sliding.rescale);
}

/// A 1×1 convolution over too many channels: each pixel becomes a row, which the kernel spans.
Value withChannelsInRows(Builder& out, SlidingOp conv, const Shape& result) {
    const int64_t depth = conv.weight.shape()[3], pixels = elementCount(out.shape(conv.image)) / depth;
    const int64_t width = divideUp(depth, kLongestAxis), channels = divideUp(depth, width);
    const Value rows = padded(out, kTosa.reshaped(out, conv.image, {1, 1, pixels, depth}), Ints(4),
                              {0, 0, 0, width * channels - depth}, conv.attrs.number("input_zp"));
    conv.image = kTosa.reshaped(out, rows, {1, pixels, width, channels});
    const Tensor zero = Tensor::ofInts(DType::I8, {conv.attrs.integer("weight_zp")});
    conv.weight = kernels::pad(conv.weight, Ints(4), {result[3], 1, 1, width * channels}, zero)
                      .reshaped({result[3], 1, width, channels});
    return kTosa.reshaped(out, added(out, conv), result);
}

/// The U55 can put one zero between the pixels of an 8-bit image by itself.
bool isNativeTransposed(const Builder& out, const SlidingOp& conv) {
    const kernels::Window& window = conv.window;
    const auto isFlat = [&](size_t axis) { return out.shape(conv.image)[axis + 1] == 1 && window.kernel[axis] == 1; };
    const Ints& stride = window.stride;
    return out.type(conv.image).dtype == DType::I8 && window.kernel[0] <= kTallestConvolution &&
           (stride == Ints{1, 1} || stride == Ints{2, 2} || (stride == Ints{1, 2} && isFlat(0)) ||
            (stride == Ints{2, 1} && isFlat(1)));
}

/// Follows each position along the axis with `step - 1` of `fill`.
Value spreadOut(Builder& out, Value image, int64_t axis, int64_t step, double fill) {
    Shape shape = out.shape(image);
    const int64_t rows = elementCount({shape.begin(), shape.begin() + axis + 1});
    if (step == 1) return image;
    image = kTosa.reshaped(out, image, {rows, 1, elementCount(shape) / rows});
    shape[axis] *= step;
    return kTosa.reshaped(out, padded(out, image, Ints(3), {0, step - 1, 0}, fill), shape);
}

/// A transposed convolution is a plain one, with the kernel mirrored, over an image that is spread out by the stride.
Value asPlainConvolution(Builder& out, SlidingOp conv) {
    const kernels::Window window = conv.window;
    const double zero = conv.attrs.number("input_zp");
    Ints before(4), after(4);
    for (const int64_t axis : {1, 0}) {
        const int64_t step = out.shape(conv.image)[axis + 1] == 1 ? 1 : window.stride[axis];
        conv.image = spreadOut(out, conv.image, axis + 1, step, zero);
        before[axis + 1] = window.kernel[axis] - 1 + window.padBefore[axis];
        const int64_t trailing = window.kernel[axis] - 1 + window.padAfter[axis] - (step - 1);
        after[axis + 1] = std::max<int64_t>(trailing, 0);
        if (trailing < 0) conv.image = sliced(out, conv.image, axis + 1, 0, out.shape(conv.image)[axis + 1] + trailing);
    }
    return added(
        out, {.op = &tosa::kConv,
              .image = padded(out, conv.image, before, after, zero),
              .attrs = {{"input_zp", conv.attrs.integer("input_zp")}, {"weight_zp", conv.attrs.integer("weight_zp")}},
              .weight = kernels::flip(conv.weight, {1, 2}),
              .bias = conv.bias,
              .rescale = conv.rescale});
}

/// A kernel may be far wider than it may be tall.
Value onItsSide(Builder& out, SlidingOp sliding) {
    const Ints swap{0, 2, 1, 3};
    kernels::Window& window = sliding.window;
    for (Ints* pair : {&window.kernel, &window.stride, &window.dilation, &window.padBefore, &window.padAfter})
        std::ranges::reverse(*pair);
    sliding.image = kTosa.transposed(out, sliding.image, swap);
    if (sliding.weight)
        sliding.weight = kernels::permute(sliding.weight, sliding.is(tosa::kDepthwiseConv) ? Ints{1, 0, 2, 3} : swap);
    return kTosa.transposed(out, added(out, sliding), swap);
}

/// Along one axis: a pool for each window that the padding cuts short, and one for all the whole windows between.
Value withoutPadding(Builder& out, const SlidingOp& pool) {
    const kernels::Window& window = pool.window;
    const int64_t axis = window.padBefore[0] + window.padAfter[0] > 0 ? 0 : 1;
    const kernels::Spans spans = kernels::windowSpans(window, axis, out.shape(pool.image)[axis + 1]);
    const auto isWhole = [&](size_t index) { return spans[index].count() == window.kernel[axis]; };
    Values pieces;
    for (size_t first = 0, last = 0; first < spans.size(); first = ++last) {
        while (isWhole(first) && last + 1 < spans.size() && isWhole(last + 1)) ++last;
        SlidingOp piece = pool;
        piece.image = sliced(out, pool.image, axis + 1, spans[first].begin, spans[last].end - spans[first].begin);
        piece.window.kernel[axis] = spans[first].count();
        piece.window.padBefore[axis] = piece.window.padAfter[axis] = 0;
        pieces.push_back(added(out, piece));
    }
    return joined(out, pieces, axis + 1);
}

/// Computes more results, and drops those between the ones that were asked for.
Value withSmallStrides(Builder& out, SlidingOp sliding, const Shape& result) {
    const Ints stride = sliding.window.stride;
    for (int64_t& step : sliding.window.stride) step = passes::largestDivisor(step, kLargestStride);
    Value dense = added(out, sliding);
    for (const int64_t axis : {0, 1})
        dense = everyNth(out, dense, axis + 1, 0, result[axis + 1], stride[axis] / sliding.window.stride[axis]);
    return dense;
}

/// Vela transposes the result of a depthwise convolution that multiplies its channels, which a large one is past.
Value withRepeatedChannels(Builder& out, SlidingOp conv) {
    Shape image = out.shape(conv.image);
    const int64_t copies = conv.weight.shape()[3], count = elementCount(image);
    const Value repeated = tiledTo(out, kTosa.reshaped(out, conv.image, {count, 1}), {count, copies});
    image[3] *= copies;
    conv.image = kTosa.reshaped(out, repeated, image);
    conv.weight = conv.weight.reshaped({conv.window.kernel[0], conv.window.kernel[1], image[3], 1});
    return added(out, conv);
}

const Node& producerBeforeReshapes(const Builder& out, Value value) {
    const Node& node = out.producer(value);
    return node.is(tosa::kReshape) ? producerBeforeReshapes(out, node.input(0)) : node;
}

/// Vela would take a PAD of zeros back into the convolution, and then refuse its stride.
Value withZerosJoinedOn(Builder& out, SlidingOp conv, const Node& pad) {
    const Ints amounts = pad.attrs.ints("padding");
    Value image = pad.input(0);
    for (int64_t axis = 0; axis < pad.type().rank(); ++axis) {
        Values parts{image};
        for (const int64_t side : {0, 1}) {
            Type zeros = out.type(image);
            zeros.shape[axis] = amounts[2 * axis + side];
            if (zeros.count() > 0) parts.insert(side == 0 ? parts.begin() : parts.end(), out.constant(Tensor(zeros)));
        }
        image = joined(out, parts, axis);
    }
    conv.image = kTosa.reshaped(out, image, out.shape(conv.image));
    return added(out, conv);
}

/// One step towards what the U55 takes; nothing if it takes the op as it is.
Value fittedToU55(Builder& out, SlidingOp sliding, const Shape& result) {
    if (sliding.is(tosa::kTransposeConv))
        return isNativeTransposed(out, sliding) ? Value() : asPlainConvolution(out, sliding);
    kernels::Window& window = sliding.window;
    for (const size_t axis : {0, 1}) {
        if (result[axis + 1] > 1 || window.stride[axis] <= kLargestStride) continue;
        window.stride[axis] = 1;
        return added(out, sliding);
    }
    const bool isPool = !sliding.weight;
    if (isPool && window.pads() && poolsInPieces(window, sliding.is(tosa::kAvgPool)))
        return withoutPadding(out, sliding);
    const int64_t tallest = isPool ? kTallestPool : kTallestConvolution;
    if (window.kernel[0] > tallest && window.kernel[1] <= tallest) return onItsSide(out, sliding);
    const Shape& image = out.shape(sliding.image);
    if (sliding.is(tosa::kDepthwiseConv) && result[3] > image[3] &&
        longestJoinedAxis({result[3] / image[3], result[1], result[2], image[3]}, {1, 2, 3, 0}) > kLongestAxis)
        return withRepeatedChannels(out, sliding);
    if (std::ranges::max(window.stride) <= kLargestStride) return {};
    if (const Node& pad = producerBeforeReshapes(out, sliding.image);
        sliding.is(tosa::kConv) && pad.is(tosa::kPad) && pad.attrs.number("value") == 0)
        return withZerosJoinedOn(out, sliding, pad);
    const bool needsSmallStrides =
        isPool ? result[1] * result[2] > kMostUnrolledPixels : sliding.is(tosa::kDepthwiseConv);
    return needsSmallStrides ? withSmallStrides(out, sliding, result) : Value();
}

Value fittedToU85(Builder& out, const SlidingOp& sliding, const Shape& result) {
    const kernels::Window& window = sliding.window;
    const bool isUnrolledByTaps = std::ranges::max(window.stride) > kLargestStride &&
                                  !sliding.is(tosa::kTransposeConv) &&
                                  (window.pads() || window.dilation != Ints{1, 1} || sliding.is(tosa::kDepthwiseConv));
    return isUnrolledByTaps && elementCount(window.kernel) > kMostUnrolledTaps ? withSmallStrides(out, sliding, result)
                                                                               : Value();
}

/// Vela 5.1 fuses a RESCALE into the maximum before it, and the U55 then leaves it out. Rescaling keeps the order of
/// codes, so it can go first.
Value rescaledBeforeMaximum(Rewriter& rw, const Node& rescale) {
    const Node* maximum = &producerBeforeReshapes(rw, rescale.input(0));
    if (!maximum->is(tosa::kMaxPool) && !maximum->is(tosa::kReduceMax)) return {};
    if (rescale.attrs.integer("input_zp") != 0 || rescale.type().dtype != maximum->type().dtype) return {};
    const Value rescaled = rw.add(tosa::kRescale, maximum->inputs, rescale.attrs);
    return kTosa.reshaped(rw, rw.add(*maximum->op, {rescaled}, maximum->attrs), rescale.type().shape);
}

void fitWindow(const Ethos& ethos, Rewriter& rw, const Node& node) {
    if (ethos == Ethos::U55 && node.is(tosa::kRescale))
        if (const Value swapped = rescaledBeforeMaximum(rw, node)) return rw.replace(swapped);
    const std::optional<SlidingOp> sliding = slidingOpEndingAt(rw, node);
    if (!sliding) return;
    const Shape& result = node.type().shape;
    if (sliding->is(tosa::kConv) && sliding->weight.shape()[3] > kLongestAxis)
        return rw.replace(withChannelsInRows(rw, *sliding, result));
    const Value fitted = ethos == Ethos::U55 ? fittedToU55(rw, *sliding, result) : fittedToU85(rw, *sliding, result);
    if (fitted) rw.replace(fitted);
}

} // namespace

bool poolsInPieces(const kernels::Window& window, bool averages) {
    return std::ranges::max(window.stride) > kLargestStride ||
           (averages && std::ranges::max(window.kernel) > kLargestPaddedAverage);
}

Pass fitWindows(Ethos ethos) {
    return required(repeatedPatternPass(
        "fit-windows",
        "Restates a convolution or a pool that Vela would refuse, as ones that it takes and that give the same codes.",
        {fitWindow, ethos}));
}

} // namespace dg::arm
