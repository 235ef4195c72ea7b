#include "engine/kernels/elementwise.h"
#include "engine/kernels/float_products.h"
#include "engine/ops/composite.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/families.h"
#include "engine/support/error.h"

namespace dg::edge {
namespace {

using kernels::multiplyMatrices;
using kernels::storedAs;

/// A transposed convolution is a plain one, with the kernel mirrored, over the input spread out by the stride.
/// Padding beyond the kernel's extent comes out negative here.
kernels::Window spreadWindow(const Attrs& attrs, const Shape& weight) {
    kernels::Window window = convolutionWindow(attrs, weight);
    window.outputSize(0, kMaxElements);
    window.outputSize(1, kMaxElements);
    for (const size_t axis : {0, 1}) {
        const int64_t extra = attrs.pair("output_padding")[axis];
        if (extra < 0 || extra >= std::max(window.stride[axis], window.dilation[axis]))
            reject("an output padding is {}", extra);
        window.padBefore[axis] = window.extent(axis) - 1 - window.padBefore[axis];
        window.padAfter[axis] = window.padBefore[axis] + extra;
    }
    return window;
}

Shape paddedSpreadShape(const Shape& input, const kernels::Window& window) {
    Shape shape = kernels::spreadShape(input, 2, window.stride);
    for (const size_t axis : {0, 1}) shape[axis + 2] += window.padBefore[axis] + window.padAfter[axis];
    return shape;
}

Types inferConvolution(const Operands& in) {
    Shape x = in.ranked(0, 4).shape;
    const Shape& weight = in.ranked(1, 4).shape;
    const int64_t groups = in.attrs.integer("groups");
    const bool transposed = in.attrs.flag("transposed");
    if (groups < 1 || groups > x[1] || (transposed ? weight[0] : weight[1] * groups) != x[1] || weight[0] % groups != 0)
        reject("weights {} in {} groups do not fit {} input channels", toString(weight), groups, x[1]);
    const int64_t channels = transposed ? weight[1] * groups : weight[0];
    ops::expectShape(in, 2, {channels});
    kernels::Window window = convolutionWindow(in.attrs, weight);
    if (transposed) {
        x = paddedSpreadShape(x, spreadWindow(in.attrs, weight));
        window = {.kernel = window.kernel, .dilation = window.dilation};
    }
    return {{ops::floatOperand(in, 0).dtype, {x[0], channels, window.outputSize(0, x[2]), window.outputSize(1, x[3])}}};
}

Tensors evalConvolution(const Call& call) {
    Tensor image = call[0], weight = call[1];
    const Shape w = weight.shape();
    const int64_t groups = call.attrs.integer("groups");
    kernels::Window window = convolutionWindow(call.attrs, w);
    if (call.attrs.flag("transposed")) {
        const Tensor zero(Type{image.dtype(), {}});
        const kernels::Window spread = spreadWindow(call.attrs, w);
        image = kernels::pad(kernels::spread(image, 2, spread.stride, zero),
                             {0, 0, spread.padBefore[0], spread.padBefore[1]}, paddedSpreadShape(image.shape(), spread),
                             zero);
        weight = kernels::permute(kernels::flip(weight, {2, 3}).reshaped({groups, w[0] / groups, w[1], w[2] * w[3]}),
                                  {0, 2, 1, 3})
                     .reshaped({groups * w[1], w[0] / groups, w[2], w[3]});
        window = {.kernel = window.kernel, .dilation = window.dilation};
    }
    return {
        storedAs(kernels::convolve(image, weight, call.has(2) ? call[2] : Tensor(), window, groups, call.type().shape),
                 call.type())};
}

Type productType(const Operands& in, size_t first, int64_t rank) {
    const Type &a = in.ranked(first, rank), &b = in.ranked(first + 1, rank);
    if (a.size(-1) != b.size(-2) || (rank == 3 && a.size(0) != b.size(0)))
        reject("{} and {} cannot be multiplied", toString(a), toString(b));
    Type result = ops::floatOperand(in, first);
    result.shape.back() = b.size(-1);
    return result;
}

Tensors evalProduct(const Call& call) { return {storedAs(multiplyMatrices(call[0], call[1]), call.type())}; }

Types inferAddmm(const Operands& in) {
    const Type result = productType(in, 1, 2);
    if (kernels::broadcastShape(in[0].shape, result.shape) != result.shape)
        reject("bias {} does not fit {}", toString(in[0]), toString(result));
    return {result};
}

Tensors evalAddmm(const Call& call) {
    const auto alpha = static_cast<float>(call.attrs.number("alpha")),
               beta = static_cast<float>(call.attrs.number("beta"));
    // With a beta of zero the bias is not read, so its NaN does not spread.
    const auto sum = [=](float product, float bias) { return alpha * product + (beta == 0 ? 0 : beta * bias); };
    return {kernels::zip<float>(multiplyMatrices(call[1], call[2]), call[0], call.type(), sum)};
}

Shape asMatrix(const Type& type) { return {elementCount({type.shape.begin(), type.shape.end() - 1}), type.size(-1)}; }

Types inferLinear(const Operands& in) {
    const Type& weight = in.ranked(1, 2);
    if (in[0].size(-1) != weight.size(1)) reject("weights {} do not fit {}", toString(weight), toString(in[0]));
    ops::expectShape(in, 2, {weight.size(0)});
    Type result = ops::floatOperand(in, 0);
    result.shape.back() = weight.size(0);
    return {result};
}

Tensors evalLinear(const Call& call) {
    const Tensor product =
        kernels::multiplyByTransposed(call[0].reshaped(asMatrix(call[0].type())), call[1]).reshaped(call.type().shape);
    if (!call.has(2)) return {storedAs(product, call.type())};
    return {kernels::zip<float>(product, call[2], call.type(), std::plus())};
}

Values decomposeLinear(Builder& b, const Node& node) {
    Shape shape = b.shape(node.input(0));
    shape.back() = b.shape(node.input(1))[0];
    const Value rows = view(b, node.input(0), asMatrix(b.type(node.input(0))));
    const Value weight = permute(b, node.input(1), {1, 0});
    return {view(b, node.input(2) ? b.add(kAddmm, {node.input(2), rows, weight}) : b.add(kMm, {rows, weight}), shape)};
}

Values resolvePadding(Builder& b, const Node& node) {
    Values inputs = node.inputs;
    Ints before{0, 0}, extra{0, 0};
    for (size_t axis = 0; axis < 2 && node.attrs.text("padding") == "same"; ++axis) {
        const int64_t total = node.attrs.pair("dilation")[axis] * (b.type(inputs[1]).size(axis == 0 ? -2 : -1) - 1);
        before[axis] = total / 2;
        extra[axis] = total % 2;
    }
    if (extra != Ints{0, 0}) inputs[0] = b.add(kPad, {inputs[0]}, {{"pad", Ints{0, extra[1], 0, extra[0]}}});
    return b.addAll(kConvolution, inputs, node.attrs.with("padding", before));
}

Work workOfLayer(const Graph& graph, const Node& node) {
    const auto at = weightedOperands(node);
    const Type& weight = graph.type(node.input(at.weight));
    // A transposed convolution applies its kernel once for each input, not each output.
    const bool transposed = node.is(kConvolution) && node.attrs.flag("transposed");
    const int64_t uses = transposed ? graph.type(node.input(at.input)).count() : node.type().count();
    const int64_t kernelSize = weight.count() / std::max<int64_t>(weight.size(transposed ? 0 : at.channelAxis), 1);
    return {.macs = uses * kernelSize};
}

Work workOfProduct(const Graph& graph, const Node& node) {
    return {.macs = node.type().count() * graph.type(node.input(0)).size(-1)};
}

} // namespace

const OpDef kPaddedConvolution =
    alias("aten.conv2d.padding", R"(input weight bias? | stride=[1,1] padding="valid" dilation=[1,1] groups=1)",
          batched(4, resolvePadding));

WeightedOperands weightedOperands(const Node& node) {
    if (node.is(kConvolution)) return {0, 1, 2, node.attrs.flag("transposed") ? 1 : 0, node.type().size(1)};
    if (node.is(kAddmm)) return {1, 2, 0, 1, node.type().size(1)};
    return {0, 1, 2, node.is(kMm) ? 1 : 0, node.type().size(-1)};
}

kernels::Window convolutionWindow(const Attrs& attrs, const Shape& weight) {
    return {{weight[2], weight[3]},
            attrs.pair("stride"),
            attrs.pair("dilation"),
            attrs.pair("padding"),
            attrs.pair("padding")};
}

const OpDef kConvolution{
    .name = "aten.convolution.default",
    .schema =
        "input weight bias? | stride=[1,1] padding=[0,0] dilation=[1,1] transposed=false output_padding=[0,0] groups=1",
    .traits = Weighted | Spatial,
    .infer = inferConvolution,
    .eval = evalConvolution,
    .work = workOfLayer};
const OpDef kLinear{.name = "aten.linear.default",
                    .schema = "input weight bias?",
                    .traits = Weighted,
                    .infer = inferLinear,
                    .eval = evalLinear,
                    .decompose = decomposeLinear,
                    .work = workOfLayer};
const OpDef kAddmm{.name = "aten.addmm.default",
                   .schema = "self mat1 mat2 | beta=1 alpha=1",
                   .traits = Weighted,
                   .infer = inferAddmm,
                   .eval = evalAddmm,
                   .work = workOfLayer};
const OpDef kMm{.name = "aten.mm.default",
                .schema = "self mat2",
                .traits = Weighted,
                .infer = [](const Operands& in) { return Types{productType(in, 0, 2)}; },
                .eval = evalProduct,
                .work = workOfLayer};
const OpDef kBmm{.name = "aten.bmm.default",
                 .schema = "self mat2",
                 .infer = [](const Operands& in) { return Types{productType(in, 0, 3)}; },
                 .eval = evalProduct,
                 .work = workOfProduct};

} // namespace dg::edge

dg::ops::OpList dg::ops::weightedOps() {
    using namespace edge;
    return {&kConvolution, &kPaddedConvolution, &kConvolution3d, &kEinsum, &kLinear, &kAddmm, &kMm, &kBmm};
}
