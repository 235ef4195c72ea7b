#include "engine/kernels/elementwise.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/families.h"
#include "engine/support/error.h"

namespace dg::edge {
namespace {

Types inferUpsample(const Operands& in) {
    Type type = in.ranked(0, 4);
    if (in.attrs.has("output_size")) {
        std::ranges::copy(in.attrs.pair("output_size"), type.shape.begin() + 2);
    } else {
        const Floats factors = in.attrs.floats("scale_factors");
        if (factors.size() != 2 || !(factors[0] > 0 && factors[0] < 1e6) || !(factors[1] > 0 && factors[1] < 1e6))
            reject("it needs two positive scale factors");
        for (const size_t i : {0, 1})
            type.shape[i + 2] = static_cast<int64_t>(static_cast<double>(type.shape[i + 2]) * factors[i]);
    }
    if (in[0].count() == 0 || type.count() == 0) reject("the image is empty");
    return {type};
}

Tensors evalNearest(const Call& call) {
    Tensor image = call[0];
    for (const int64_t axis : {3, 2}) {
        const int64_t from = image.shape()[axis], to = call.type().shape[axis];
        const float step = resizeStep(call.attrs, axis, from, to);
        Ints positions(to);
        for (int64_t i = 0; i < to; ++i)
            positions[i] = std::min(static_cast<int64_t>(static_cast<float>(i) * step), from - 1);
        image = kernels::take(image, axis, positions);
    }
    return {image};
}

Tensors evalBilinear(const Call& call) {
    Tensor image = call[0].to(DType::F32);
    const bool alignsCorners = call.attrs.flag("align_corners");
    for (const int64_t axis : {3, 2}) {
        const int64_t from = image.shape()[axis], to = call.type().shape[axis];
        if (from == to) continue;
        const float step = resizeStep(call.attrs, axis, from, to);
        Ints below(to), above(to);
        Floats shares(to);
        for (int64_t i = 0; i < to; ++i) {
            const float at = alignsCorners ? static_cast<float>(i) * step
                                           : std::max((static_cast<float>(i) + 0.5F) * step - 0.5F, 0.0F);
            below[i] = std::min(static_cast<int64_t>(at), from - 1);
            above[i] = std::min(below[i] + 1, from - 1);
            shares[i] = std::min(at - static_cast<float>(below[i]), 1.0F);
        }
        const Tensor low = kernels::take(image, axis, below), high = kernels::take(image, axis, above);
        const Tensor weights =
            kernels::broadcast(Tensor::of({DType::F32, axis == 3 ? Shape{to} : Shape{to, 1}}, shares), low.shape());
        const auto a = low.values<float>(), b = high.values<float>(), share = weights.values<float>();
        image = kernels::generate<float>(low.type(), [=](int64_t i) { return a[i] + (b[i] - a[i]) * share[i]; });
    }
    return {kernels::storedAs(image, call.type())};
}

Types inferBorder(const Operands& in) {
    Type type = in[0];
    const Padding padding = padAmounts(in.attrs, type.rank());
    const std::string& mode = in.attrs.text("mode");
    if (mode != "reflect" && mode != "replicate" && mode != "circular") reject("padding mode '{}' is not known", mode);
    for (int64_t axis = 0; axis < type.rank(); ++axis) {
        const int64_t size = type.shape[axis], most = std::max(padding.before[axis], padding.after[axis]);
        if (most > 0 && (size == 0 || (mode == "reflect" && most >= size)))
            reject("padding of {} is too much for an axis of {}", most, size);
        type.shape[axis] += padding.before[axis] + padding.after[axis];
    }
    return {type};
}

Tensors evalBorder(const Call& call) {
    Tensor result = call[0];
    const Padding padding = padAmounts(call.attrs, call.type().rank());
    const std::string& mode = call.attrs.text("mode");
    for (int64_t axis = 0; axis < call.type().rank(); ++axis) {
        if (padding.before[axis] == 0 && padding.after[axis] == 0) continue;

        Ints positions(call.type().shape[axis]);
        for (int64_t i = 0; i < std::ssize(positions); ++i)
            positions[i] = paddedSource(mode, i, padding.before[axis], padding.after[axis], result.shape()[axis]);
        result = kernels::take(result, axis, positions);
    }
    return {result};
}

} // namespace

float resizeStep(const Attrs& attrs, int64_t axis, int64_t from, int64_t to) {
    if (attrs.has("align_corners") && attrs.flag("align_corners"))
        return to == 1 ? 0 : static_cast<float>(from - 1) / static_cast<float>(to - 1);
    if (const char* factor = axis == 2 ? "scales_h" : "scales_w"; attrs.has(factor))
        return static_cast<float>(1 / attrs.number(factor));
    if (!attrs.has("output_size")) return static_cast<float>(1 / attrs.floats("scale_factors")[axis - 2]);
    return static_cast<float>(from) / static_cast<float>(to);
}

int64_t borderSource(const std::string& mode, int64_t at, int64_t size) {
    if (mode == "reflect") return size - 1 - std::abs(size - 1 - std::abs(at));
    return mode == "replicate" ? std::clamp<int64_t>(at, 0, size - 1) : (at % size + size) % size;
}

int64_t paddedSource(const std::string& mode, int64_t at, int64_t before, int64_t after, int64_t size) {
    if (mode != "circular") return borderSource(mode, at - before, size);
    // It wraps around what negative amounts have left.
    const int64_t first = std::max<int64_t>(-before, 0), kept = size - first - std::max<int64_t>(-after, 0);
    if (kept < 1) reject("nothing is left to pad with");
    return first + borderSource(mode, at - before - first, kept);
}

const OpDef kUpsampleNearest{"aten.upsample_nearest2d.vec", "input | output_size=none scale_factors=none", Spatial,
                             inferUpsample, evalNearest};
const OpDef kUpsampleBilinear{"aten.upsample_bilinear2d.vec",
                              "input | output_size=none align_corners=false scale_factors=none", Spatial, inferUpsample,
                              evalBilinear};
const OpDef kBorderPad{"aten.pad.border", "self | pad mode", 0, inferBorder, evalBorder};

} // namespace dg::edge

dg::ops::OpList dg::ops::resamplingOps() {
    return {&edge::kUpsampleNearest, &edge::kUpsampleBilinear, &edge::kBorderPad};
}
