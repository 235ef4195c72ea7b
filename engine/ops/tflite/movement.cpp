#include "engine/kernels/movement.h"
#include "engine/kernels/interpolation.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/families.h"
#include "engine/ops/tflite/codes.h"
#include "engine/ops/tflite/tflite.h"

#include <cmath>

namespace dg::tfl {
namespace {

using namespace kernels;

Types inferTranspose(const Operands& in) {
    return {in[0].withShape(reordered(activation(in).shape, checkedOrder(in.attrs.ints("perm"), in[0].rank())))};
}

Tensors evalTranspose(const Call& call) {
    return {permute(call[0], checkedOrder(call.attrs.ints("perm"), call.type().rank()))};
}

Types inferConcatenation(const Operands& in) {
    expectSameEncoding(in);
    return {activation(in).withShape(ops::concatenatedShape(in.types, in.attrs.integer("axis")))};
}

Tensors evalConcatenation(const Call& call) {
    return {concat(call.inputs, normalAxis(call.attrs.integer("axis"), call.type().rank()), call.type())};
}

Types inferSlice(const Operands& in) {
    return {in[0].withShape(ops::croppedShape(activation(in), in.attrs.ints("begin"), in.attrs.ints("size")))};
}

Types inferPad(const Operands& in) {
    expectSameEncoding(in);
    if (in.has(1) && in[1].count() != 1) reject("the padding value must be one element");
    return {in[0].withShape(ops::paddedShape(activation(in), in.attrs.ints("paddings")))};
}

Tensors evalPad(const Call& call) {
    const Tensor fill = call.has(1) ? call[1] : Tensor::ofInts(call.type().dtype, {quantOf(call[0]).zeroPoint()});
    return {pad(call[0], ops::paddingBefore(call.attrs.ints("paddings")), call.type().shape, fill)};
}

Types inferMirrorPad(const Operands& in) {
    const Types types = inferPad(in);
    const Ints paddings = in.attrs.ints("paddings");
    for (size_t i = 0; i < paddings.size(); ++i)
        if (paddings[i] >= std::max<int64_t>(in[0].shape[i / 2], 1))
            reject("{} cannot mirror {}", toString(paddings), toString(in[0]));
    return types;
}

Tensors evalMirrorPad(const Call& call) {
    Tensor result = call[0];
    const Ints before = ops::paddingBefore(call.attrs.ints("paddings"));
    for (int64_t axis = 0; axis < call.type().rank(); ++axis) {
        Ints positions = identityOrder(call.type().shape[axis]);
        for (int64_t& position : positions)
            position = edge::borderSource("reflect", position - before[axis], result.shape()[axis]);
        result = take(result, axis, positions);
    }
    return {result};
}

Types inferResize(const Operands& in) {
    const Ints size = in.attrs.pair("size");
    if (activation(in).count() == 0 || elementCount(size) == 0) reject("the image is empty");
    return {in[0].withShape({in.ranked(0, 4).size(0), size[0], size[1], in[0].size(3)})};
}

Tensors evalResizeNearest(const Call& call) {
    Tensor image = call[0];
    for (const int64_t axis : {2, 1}) {
        const int64_t from = image.shape()[axis];
        Ints positions = identityOrder(call.type().shape[axis]);
        const float step = static_cast<float>(from) / static_cast<float>(positions.size());
        for (int64_t& position : positions)
            position = std::min(static_cast<int64_t>(static_cast<float>(position) * step), from - 1);
        image = take(image, axis, positions);
    }
    return {image};
}

/// Positions have ten fractional bits.
Tensors evalResizeBilinear(const Call& call) {
    constexpr int64_t kUnit = 1 << 10;
    const auto along = [&](int64_t axis) {
        const int64_t size = call.type().shape[axis], ends = call.attrs.flag("align_corners") && size > 1 ? 1 : 0;
        const int64_t step = (kUnit * (call[0].shape()[axis] - ends) + (size - ends) / 2) / (size - ends);
        return Sampling{kUnit, call.attrs.flag("half_pixel_centers") ? step / 2 - kUnit / 2 : 0, step, size};
    };
    Floats codes = interpolate(call[0], along(1), along(2));
    for (double& code : codes) code = std::round(code / (kUnit * kUnit));
    return {Tensor::of(call.type(), codes)};
}

} // namespace

const OpDef kReshape{
    "tfl.RESHAPE", "input | shape quant", MovesData,
    [](const Operands& in) { return declaredResult(in, ops::reshapedShape(activation(in), in.attrs.ints("shape"))); },
    [](const Call& call) { return Tensors{call[0].retyped(call.type())}; }};
const OpDef kTranspose{"tfl.TRANSPOSE", "input | perm", MovesData, inferTranspose, evalTranspose};
const OpDef kConcatenation{"tfl.CONCATENATION", "inputs* | axis", MovesData, inferConcatenation, evalConcatenation};
const OpDef kSlice{"tfl.SLICE", "input | begin size", MovesData, inferSlice, [](const Call& call) {
                       return Tensors{crop(call[0], call.attrs.ints("begin"), call.type().shape)};
                   }};
const OpDef kPad{"tfl.PAD", "input | paddings", 0, inferPad, evalPad};
const OpDef kPadV2{"tfl.PADV2", "input value | paddings", 0, inferPad, evalPad};
const OpDef kMirrorPad{"tfl.MIRROR_PAD", "input | paddings", 0, inferMirrorPad, evalMirrorPad};
const OpDef kResizeNearest{"tfl.RESIZE_NEAREST_NEIGHBOR", "input | size", 0, inferResize, evalResizeNearest};
const OpDef kResizeBilinear{"tfl.RESIZE_BILINEAR", "input | size align_corners half_pixel_centers", 0, inferResize,
                            evalResizeBilinear};

} // namespace dg::tfl

dg::ops::OpList dg::ops::tfliteMovementOps() {
    using namespace tfl;
    return {&kReshape, &kTranspose, &kConcatenation, &kSlice,         &kPad,
            &kPadV2,   &kMirrorPad, &kResizeNearest, &kResizeBilinear};
}
