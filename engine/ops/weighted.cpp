#include "engine/kernels/elementwise.h"
#include "engine/kernels/float_products.h"
#include "engine/ops/edge.h"
#include "engine/ops/families.h"
#include "engine/support/error.h"

namespace dg::edge {
namespace {

using kernels::multiplyMatrices;
using kernels::storedAs;

Types inferConvolution(const Operands& in) {
    if (in.attrs.flag("transposed")) reject("transposed convolution is not implemented");
    const Shape &x = in.ranked(0, 4).shape, &weight = in.ranked(1, 4).shape;
    const int64_t groups = in.attrs.integer("groups");
    if (groups < 1 || groups > x[1] || weight[1] * groups != x[1] || weight[0] % groups != 0)
        reject("weights {} in {} groups do not fit {} input channels", toString(weight), groups, x[1]);
    ops::expectShape(in, 2, {weight[0]});
    const kernels::Window window = convolutionWindow(in.attrs, weight);
    return {
        {ops::floatOperand(in, 0).dtype, {x[0], weight[0], window.outputSize(0, x[2]), window.outputSize(1, x[3])}}};
}

Tensors evalConvolution(const Call& call) {
    const Tensor result = kernels::convolve(call[0], call[1], call.has(2) ? call[2] : Tensor(),
                                            convolutionWindow(call.attrs, call[1].shape()),
                                            call.attrs.integer("groups"), call.type().shape);
    return {storedAs(result, call.type())};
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
    return {kernels::zip<float>(multiplyMatrices(call[1], call[2]), call[0], call.type(),
                                [=](float product, float bias) { return alpha * product + beta * bias; })};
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
        multiplyMatrices(call[0].reshaped(asMatrix(call[0].type())), call[1], true).reshaped(call.type().shape);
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

} // namespace

WeightedOperands weightedOperands(const Node& node) {
    if (node.is(kAddmm)) return {1, 2, 0, 1};
    return {0, 1, 2, node.is(kMm) ? 1 : 0};
}

kernels::Window convolutionWindow(const Attrs& attrs, const Shape& weight) {
    return {{weight[2], weight[3]},
            attrs.pair("stride"),
            attrs.pair("dilation"),
            attrs.pair("padding"),
            attrs.pair("padding")};
}

const OpDef kConvolution{
    "aten.convolution.default",
    "input weight bias? | stride=[1,1] padding=[0,0] dilation=[1,1] transposed=false output_padding=[0,0] groups=1",
    Weighted | Spatial, inferConvolution, evalConvolution};
const OpDef kLinear{"aten.linear.default", "input weight bias?", Weighted, inferLinear, evalLinear, decomposeLinear};
const OpDef kAddmm{"aten.addmm.default", "self mat1 mat2 | beta=1 alpha=1", Weighted, inferAddmm, evalAddmm};
const OpDef kMm{"aten.mm.default", "self mat2", Weighted,
                [](const Operands& in) { return Types{productType(in, 0, 2)}; }, evalProduct};
const OpDef kBmm{"aten.bmm.default", "self mat2", 0, [](const Operands& in) { return Types{productType(in, 0, 3)}; },
                 evalProduct};

} // namespace dg::edge

dg::ops::OpList dg::ops::weightedOps() {
    using namespace edge;
    return {&kConvolution, &kLinear, &kAddmm, &kMm, &kBmm};
}
