#include "engine/kernels/rows.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/families.h"
#include "engine/support/error.h"

#include <cmath>

namespace dg::edge {
namespace {

Types inferBatchNorm(const Operands& in) {
    const Type& x = ops::floatOperand(in, 0);
    for (size_t i = 1; i <= 4; ++i) ops::expectShape(in, i, {x.size(1)});
    return {x, {x.dtype, {0}}, {x.dtype, {0}}};
}

Tensors evalBatchNorm(const Call& call) {
    const Tensor x = call[0].to(DType::F32);
    const int64_t channels = x.shape()[1];
    const Floats gain = call.has(1) ? call[1].doubles() : Floats(channels, 1);
    const Floats shift = call.has(2) ? call[2].doubles() : Floats(channels, 0);
    const Floats mean = call[3].doubles(), variance = call[4].doubles();
    const double eps = call.attrs.number("eps");

    Tensor result = Tensor::unfilled(x.type());
    const auto in = x.values<float>();
    const auto out = result.edit<float>();
    kernels::forEachRun(x.shape(), 1, [&](int64_t c, int64_t first, int64_t run) {
        const double factor = gain[c] / std::sqrt(variance[c] + eps);
        const auto a = static_cast<float>(factor), b = static_cast<float>(shift[c] - mean[c] * factor);
        for (int64_t i = first; i < first + run; ++i) out[i] = in[i] * a + b;
    });
    return {kernels::storedAs(result, call.type()), Tensor(call.outputs[1]), Tensor(call.outputs[2])};
}

Ints normalizedAxes(const Attrs& attrs, const Type& input) {
    const Shape tail = attrs.ints("normalized_shape");
    if (tail.empty() || tail.size() > input.shape.size() ||
        !std::equal(tail.rbegin(), tail.rend(), input.shape.rbegin()))
        reject("{} does not end in {}", toString(input), toString(tail));
    const Ints all = kernels::identityOrder(input.rank());
    return {all.end() - std::ssize(tail), all.end()};
}

Types inferLayerNorm(const Operands& in) {
    const Type& x = ops::floatOperand(in, 0);
    for (size_t i = 1; i <= 2; ++i) ops::expectShape(in, i, in.attrs.ints("normalized_shape"));
    const Type statistic{x.dtype, kernels::reducedShape(x.shape, normalizedAxes(in.attrs, x), /*keepAxes=*/true)};
    return {x, statistic, statistic};
}

Tensors evalLayerNorm(const Call& call) {
    const Ints axes = normalizedAxes(call.attrs, call.type());
    const auto length = static_cast<size_t>(elementCount(call.attrs.ints("normalized_shape")));
    const Floats gain = call.has(1) ? call[1].doubles() : Floats(length, 1);
    const Floats shift = call.has(2) ? call[2].doubles() : Floats(length, 0);
    const double eps = call.attrs.number("eps");

    Floats means, factors;
    const Tensor result = kernels::mapRows<float>(call[0], axes, call.type(), [&](auto row, auto out) {
        const double mean = means.emplace_back(kernels::sumOf(row) / static_cast<double>(length));
        double squares = 0;
        for (const float value : row) squares += (value - mean) * (value - mean);
        const double factor = factors.emplace_back(1 / std::sqrt(squares / static_cast<double>(length) + eps));
        for (size_t i = 0; i < length; ++i) out[i] = static_cast<float>((row[i] - mean) * factor * gain[i] + shift[i]);
    });
    return {result, Tensor::of(call.outputs[1], means), Tensor::of(call.outputs[2], factors)};
}

Types inferSoftmax(const Operands& in) {
    normalAxis(in.attrs.integer("dim"), in[0].rank());
    return {{in.attrs.flag("half_to_float") ? DType::F32 : ops::floatOperand(in, 0).dtype, in[0].shape}};
}

Tensors evalSoftmax(const Call& call) {
    const int64_t axis = normalAxis(call.attrs.integer("dim"), call.type().rank());
    const auto normalize = [&]<class T>(T) {
        return kernels::mapRows<T>(call[0], {axis}, call.type(), [](auto row, auto out) {
            const T largest = std::ranges::max(row);
            std::ranges::transform(row, out.begin(), [=](T x) { return std::exp(x - largest); });
            const auto sum = static_cast<T>(kernels::sumOf<T>(out));
            for (T& share : out) share /= sum;
        });
    };
    return {call.type().dtype == DType::F64 ? normalize(double{}) : normalize(float{})};
}

} // namespace

const OpDef kBatchNorm{"aten._native_batch_norm_legit_no_training.default",
                       "input weight? bias? running_mean running_var | momentum=0.1 eps=1e-05", 0, inferBatchNorm,
                       evalBatchNorm};
const OpDef kLayerNorm{"aten.native_layer_norm.default", "input weight? bias? | normalized_shape eps=1e-05", 0,
                       inferLayerNorm, evalLayerNorm};
const OpDef kSoftmax{"aten._softmax.default", "self | dim half_to_float=false", 0, inferSoftmax, evalSoftmax};

} // namespace dg::edge

dg::ops::OpList dg::ops::normalizationOps() {
    using namespace edge;
    return {&kBatchNorm, &kLayerNorm, &kSoftmax};
}
