#include "engine/kernels/elementwise.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/families.h"
#include "engine/support/error.h"

#include <cmath>

namespace dg::edge {
namespace {

using kernels::Span;
using kernels::Spans;

Type withImageSize(const Operands& in, int64_t height, int64_t width) {
    Type type = in[0];
    if (type.rank() != 3 && type.rank() != 4) reject("the input is {}, expected rank 3 or 4", toString(type));
    if (std::min({type.size(-2), type.size(-1), height, width}) < 1) reject("the image is empty");
    type.shape.end()[-2] = height;
    type.shape.end()[-1] = width;
    return type;
}

Type pooledType(const Operands& in) {
    const kernels::Window window = poolWindow(in.attrs);
    return withImageSize(in, window.outputSize(0, in[0].size(-2)), window.outputSize(1, in[0].size(-1)));
}

Types inferAvgPool(const Operands& in) {
    ops::floatOperand(in, 0);
    return {pooledType(in)};
}

Types inferMaxPool(const Operands& in) {
    // ExecuTorch's Cortex-M flow pools int8 codes.
    if (in[0].dtype != DType::I8) ops::floatOperand(in, 0);
    return {pooledType(in), {DType::I64, pooledType(in).shape}};
}

Shape planesOf(const Type& type) {
    return {type.count() / (type.size(-2) * type.size(-1)), type.size(-2), type.size(-1), 1};
}

Spans spansOf(const Call& call, size_t axis) {
    return kernels::windowSpans(poolWindow(call.attrs), axis, call[0].type().size(axis == 0 ? -2 : -1));
}

template <class Divisor> Tensors average(const Call& call, const Spans& rows, const Spans& columns, Divisor divisor) {
    const Tensor x = call[0].to(DType::F32);
    Tensor result(Type{DType::F32, call.type().shape});
    kernels::pool(
        x.values<float>(), result.edit<float>(), planesOf(x.type()), rows, columns, 0.0,
        [](double& sum, float value, int64_t) { sum += value; },
        [&](double sum, Span row, Span column) {
            return static_cast<float>(sum / static_cast<double>(divisor(row, column)));
        });
    return {kernels::storedAs(result, call.type())};
}

Tensors evalAvgPool(const Call& call) {
    const int64_t fixed = call.attrs.has("divisor_override") ? call.attrs.integer("divisor_override") : 0;
    const bool countsPadding = call.attrs.flag("count_include_pad");
    return average(call, spansOf(call, 0), spansOf(call, 1), [=](Span row, Span column) {
        if (fixed != 0) return fixed;
        return countsPadding ? row.paddedCount * column.paddedCount : row.count() * column.count();
    });
}

Type adaptedType(const Operands& in) {
    return withImageSize(in, in.attrs.pair("output_size")[0], in.attrs.pair("output_size")[1]);
}

Spans adaptedSpans(const Call& call, int64_t axis) {
    return kernels::adaptiveSpans(call[0].type().size(axis), call.type().size(axis));
}

Tensors evalAdaptiveAvgPool(const Call& call) {
    return average(call, adaptedSpans(call, -2), adaptedSpans(call, -1),
                   [](Span row, Span column) { return row.count() * column.count(); });
}

Tensors maximum(const Call& call, const Spans& rows, const Spans& columns) {
    struct Best {
        float value = -INFINITY;
        int64_t position = -1;
    };
    const Tensor x = call[0].to(DType::F32);
    Tensor values = Tensor::unfilled({DType::F32, call.type().shape});
    kernels::pool(
        x.values<float>(), values.edit<float>(), planesOf(x.type()), rows, columns, -INFINITY,
        [](float& best, float value, int64_t) { best = std::isnan(value) ? value : std::max(best, value); },
        [](float best, Span, Span) { return best; });
    if (!call.wantsAllResults) return {kernels::storedAs(values, call.type()), Tensor()};

    Tensor positions = Tensor::unfilled(call.outputs[1]);
    kernels::pool(
        x.values<float>(), positions.edit<int64_t>(), planesOf(x.type()), rows, columns, Best{},
        [](Best& best, float value, int64_t position) {
            if (value > best.value || std::isnan(value) || best.position < 0) best = {value, position};
        },
        [](const Best& best, Span, Span) { return best.position; });
    return {kernels::storedAs(values, call.type()), positions};
}

} // namespace

kernels::Window poolWindow(const Attrs& attrs) {
    return {.kernel = attrs.pair("kernel_size"),
            .stride = attrs.pair(attrs.ints("stride").empty() ? "kernel_size" : "stride"),
            .dilation = attrs.has("dilation") ? attrs.pair("dilation") : Ints{1, 1},
            .padBefore = attrs.pair("padding"),
            .padAfter = attrs.pair("padding"),
            .roundsUp = attrs.flag("ceil_mode")};
}

const OpDef kAvgPool{
    "aten.avg_pool2d.default",
    "self | kernel_size stride=[] padding=[0,0] ceil_mode=false count_include_pad=true divisor_override=none", Spatial,
    inferAvgPool, evalAvgPool};
const OpDef kAdaptiveAvgPool{"aten._adaptive_avg_pool2d.default", "self | output_size", Spatial,
                             [](const Operands& in) { return Types{adaptedType(in)}; }, evalAdaptiveAvgPool};
const OpDef kAdaptiveMaxPool{
    "aten.adaptive_max_pool2d.default", "self | output_size", 0,
    [](const Operands& in) { return Types{adaptedType(in), {DType::I64, adaptedType(in).shape}}; },
    [](const Call& call) { return maximum(call, adaptedSpans(call, -2), adaptedSpans(call, -1)); }};
const OpDef kMaxPool{"aten.max_pool2d_with_indices.default",
                     "self | kernel_size stride=[] padding=[0,0] dilation=[1,1] ceil_mode=false", Spatial, inferMaxPool,
                     [](const Call& call) { return maximum(call, spansOf(call, 0), spansOf(call, 1)); }};

} // namespace dg::edge

dg::ops::OpList dg::ops::poolOps() {
    using namespace edge;
    return {&kAvgPool, &kAdaptiveAvgPool, &kMaxPool, &kAdaptiveMaxPool};
}
