#include "engine/ops/composite.h"
#include "engine/ops/edge/edge.h"
#include "engine/support/error.h"

namespace dg::edge {
namespace {

/// A 2-D convolution whose batch is the output's depth, and whose channels are the slices that each window covers.
Values decomposeVolume(Builder& b, const Node& node) {
    const Shape x = b.shape(node.input(0)), w = b.shape(node.input(1));
    if (x.size() != 5 || w.size() != 5) reject("{} and {} must both have rank 5", toString(x), toString(w));
    const Ints stride = alongVolume(node.attrs, "stride"), padding = alongVolume(node.attrs, "padding"),
               dilation = alongVolume(node.attrs, "dilation");
    const kernels::Window alongDepth{{w[2], 1}, {stride[0], 1}, {dilation[0], 1}, {padding[0], 0}, {padding[0], 0}};
    const int64_t depth = alongDepth.outputSize(0, x[2]);

    Value slices = permute(b, view(b, node.input(0), {x[0], x[1], x[2], x[3] * x[4]}), {0, 2, 1, 3});
    if (padding[0] > 0) slices = b.add(kPad, {slices}, {{"pad", Ints{0, 0, 0, 0, padding[0], padding[0]}}});
    Values taps;
    for (int64_t tap = 0; tap < w[2]; ++tap) {
        const int64_t start = tap * dilation[0], end = start + (depth - 1) * stride[0] + 1;
        taps.push_back(
            b.add(kSlice, {slices}, {{"dim", int64_t{1}}, {"start", start}, {"end", end}, {"step", stride[0]}}));
    }
    const Value images = view(b, b.add(kCat, taps, {{"dim", int64_t{3}}}), {x[0] * depth, x[1] * w[2], x[3], x[4]});
    const Value planes =
        b.add(kConvolution, {images, view(b, node.input(1), {w[0], w[1] * w[2], w[3], w[4]}), node.input(2)},
              {{"stride", Ints{stride[1], stride[2]}},
               {"padding", Ints{padding[1], padding[2]}},
               {"dilation", Ints{dilation[1], dilation[2]}},
               {"groups", node.attrs.integer("groups")}});
    const Shape y = b.shape(planes);
    return {view(b, permute(b, view(b, planes, {x[0], depth, y[1], y[2] * y[3]}), {0, 2, 1, 3}),
                 {x[0], y[1], depth, y[2], y[3]})};
}

/// A plain convolution with the kernel mirrored, over the input spread out by the stride.
Values decomposeTransposedVolume(Builder& b, const Node& node) {
    const Shape w = b.shape(node.input(1));
    Value x = node.input(0);
    const int64_t groups = node.attrs.integer("groups");
    if (b.type(x).rank() != 5 || w.size() != 5 || groups < 1) reject("its input and its weights must both have rank 5");
    const Ints stride = alongVolume(node.attrs, "stride"), padding = alongVolume(node.attrs, "padding"),
               dilation = alongVolume(node.attrs, "dilation"), extra = alongVolume(node.attrs, "output_padding");
    Ints amounts;
    for (const int64_t axis : {2, 1, 0}) {
        Shape shape = b.shape(x);
        const Shape apart{elementCount({shape.begin(), shape.begin() + axis + 3}), 1,
                          elementCount({shape.begin() + axis + 3, shape.end()})};
        shape[axis + 2] = elementCount({shape[axis + 2], stride[axis]});
        x = view(b, b.add(kPad, {view(b, x, apart)}, {{"pad", Ints{0, 0, 0, stride[axis] - 1}}}), shape);
        const int64_t reach = dilation[axis] * (w[axis + 2] - 1) - padding[axis];
        amounts.insert(amounts.end(), {reach, reach + extra[axis] - stride[axis] + 1});
    }
    const Value byGroup = transpose(b, view(b, node.input(1), {groups, w[0] / groups, w[1], w[2] * w[3] * w[4]}), 1, 2);
    const Value weight =
        view(b, b.add(kFlip, {byGroup}, {{"dims", Ints{3}}}), {groups * w[1], w[0] / groups, w[2], w[3], w[4]});
    return b.addAll(kConvolution3d, {b.add(kPad, {x}, {{"pad", amounts}}), weight, node.input(2)},
                    {{"dilation", dilation}, {"groups", groups}});
}

} // namespace

Ints alongVolume(const Attrs& attrs, std::string_view name) {
    const Ints values = attrs.ints(name);
    if (values.size() != 1 && values.size() != 3) reject("{} is {}, expected 1 or 3 numbers", name, toString(values));
    return values.size() == 1 ? Ints(3, values[0]) : values;
}

const OpDef kConvolution3d{.name = "aten.conv3d.default",
                           .schema = "input weight bias? | stride=[1] padding=[0] dilation=[1] groups=1",
                           .decompose = batched(5, decomposeVolume)};
const OpDef kTransposedConvolution3d{
    .name = "aten.conv_transpose3d.input",
    .schema = "input weight bias? | stride=[1] padding=[0] output_padding=[0] groups=1 dilation=[1]",
    .decompose = batched(5, decomposeTransposedVolume)};

} // namespace dg::edge
