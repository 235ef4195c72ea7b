#include "engine/kernels/movement.h"
#include "engine/kernels/interpolation.h"
#include "engine/ops/families.h"
#include "engine/ops/tosa/tosa.h"
#include "engine/support/error.h"

#include <algorithm>

namespace dg::tosa {
namespace {

using namespace kernels;

int64_t axisOf(const Attrs& attrs, const Type& type) { return normalAxis(attrs.integer("axis"), type.rank()); }
Ints orderOf(const Attrs& attrs, const Type& type) { return checkedOrder(attrs.ints("perms"), type.rank()); }

Types inferConcat(const Operands& in) {
    const Shape shape = ops::concatenatedShape(in.types, in.attrs.integer("axis"));
    if (std::ranges::count(in.types, in[0].dtype, &Type::dtype) != std::ssize(in.types))
        reject("its operands differ in type");
    return {in[0].withShape(shape)};
}

Tensors evalPad(const Call& call) {
    const Tensor fill = Tensor::of({call.type().dtype, {}}, {call.attrs.number("value")});
    return {pad(call[0], ops::paddingBefore(call.attrs.ints("padding")), call.type().shape, fill)};
}

Types inferTile(const Operands& in) {
    Shape shape = in.attrs.ints("multiples");
    if (std::ssize(shape) != in[0].rank() || elementCount(shape) == 0)
        reject("{} cannot tile {}", toString(shape), toString(in[0]));
    for (int64_t axis = 0; axis < in[0].rank(); ++axis) shape[axis] *= in[0].shape[axis];
    return {in[0].withShape(shape)};
}

Tensors evalTile(const Call& call) { return {tile(call[0], call.attrs.ints("multiples"))}; }

/// Along the height (0) or width (1).
Sampling samplingOf(const Attrs& attrs, size_t axis, int64_t size) {
    const Ints scale = attrs.ints("scale"), offset = attrs.ints("offset"), border = attrs.ints("border");
    if (scale.size() != 4 || offset.size() != 2 || border.size() != 2)
        reject("its scale, offset or border has the wrong length");
    const int64_t n = scale[2 * axis], d = scale[2 * axis + 1];
    if (n < 1 || n > 2048 || d < 1 || d >= 16 * n || offset[axis] < -n || offset[axis] >= 16 * n ||
        border[axis] < -16 * n || border[axis] >= n || size > 16384)
        reject("scale {}/{} with offset {} and border {} is out of range", n, d, offset[axis], border[axis]);
    const int64_t span = (size - 1) * n - offset[axis] + border[axis];
    if (span < 0 || span % d != 0) reject("the border does not end on an output position");
    return {n, offset[axis], d, span / d + 1};
}

Ints nearestPositions(const Sampling& at, int64_t size) {
    Ints positions(at.count);
    for (int64_t i = 0; i < at.count; ++i)
        positions[i] = std::clamp<int64_t>((2 * (i * at.step + at.first) + at.unit) / (2 * at.unit), 0, size - 1);
    return positions;
}

/// Bilinear codes are left multiplied by both numerators of the scale.
Types inferResize(const Operands& in) {
    const Shape& x = in.ranked(0, 4).shape;
    const int64_t mode = in.attrs.integer("mode");
    if ((mode != kNearest && mode != kBilinear) || in[0].count() == 0)
        reject("its mode is {}, or the image is empty", mode);
    return {{mode == kNearest ? in[0].dtype : accumulatorOf(in[0].dtype),
             {x[0], samplingOf(in.attrs, 0, x[1]).count, samplingOf(in.attrs, 1, x[2]).count, x[3]}}};
}

Tensors evalResize(const Call& call) {
    const Shape& x = call[0].shape();
    const Sampling rows = samplingOf(call.attrs, 0, x[1]), columns = samplingOf(call.attrs, 1, x[2]);
    if (call.attrs.integer("mode") == kNearest)
        return {take(take(call[0], 2, nearestPositions(columns, x[2])), 1, nearestPositions(rows, x[1]))};
    Floats values = interpolate(call[0], rows, columns);
    if (isFloat(call.type().dtype))
        for (double& value : values) value /= static_cast<double>(rows.unit * columns.unit);
    return {Tensor::of(call.type(), values)};
}

Types inferGather(const Operands& in) {
    if (in[1].dtype != DType::I32 || in.ranked(0, 3).size(0) != in.ranked(1, 2).size(0))
        reject("{} cannot index {}", toString(in[1]), toString(in[0]));
    return {in[0].withShape({in[0].size(0), in[1].size(1), in[0].size(2)})};
}

/// Among the rows of all the tables.
Ints indexedRows(const Call& call) {
    const Shape& table = call[0].shape();
    Ints rows = call[1].ints();
    for (int64_t i = 0; i < std::ssize(rows); ++i) {
        if (rows[i] < 0 || rows[i] >= table[1]) reject("index {} is outside an axis of {}", rows[i], table[1]);
        rows[i] += i / call[1].shape()[1] * table[1];
    }
    return rows;
}

Tensor asRows(const Tensor& tables) {
    return tables.reshaped({tables.shape()[0] * tables.shape()[1], tables.shape()[2]});
}

Tensors evalGather(const Call& call) { return {take(asRows(call[0]), 0, indexedRows(call)).retyped(call.type())}; }

Types inferScatter(const Operands& in) {
    if (inferGather(in)[0] != in[2]) reject("{} cannot be written to {}", toString(in[2]), toString(in[0]));
    return {in[0]};
}

/// The specification allows no index twice. Here, as in PyTorch, the last one wins.
Tensors evalScatter(const Call& call) {
    const Tensor kept = asRows(call[0]), written = asRows(call[2]);
    const int64_t count = kept.shape()[0];
    Ints sources = identityOrder(count);
    for (int64_t source = count; const int64_t row : indexedRows(call)) sources[row] = source++;
    const Type both = kept.type().withShape({count + written.shape()[0], kept.shape()[1]});
    return {take(concat({kept, written}, 0, both), 0, sources).retyped(call.type())};
}

} // namespace

const OpDef kReshape{
    "tosa.RESHAPE", "input | shape", MovesData,
    [](const Operands& in) { return Types{in[0].withShape(ops::reshapedShape(in[0], in.attrs.ints("shape")))}; },
    [](const Call& call) { return Tensors{call[0].retyped(call.type())}; }};
const OpDef kTranspose{
    "tosa.TRANSPOSE", "input | perms", MovesData,
    [](const Operands& in) { return Types{in[0].withShape(reordered(in[0].shape, orderOf(in.attrs, in[0])))}; },
    [](const Call& call) { return Tensors{permute(call[0], orderOf(call.attrs, call.type()))}; }};
const OpDef kConcat{"tosa.CONCAT", "inputs* | axis", MovesData, inferConcat, [](const Call& call) {
                        return Tensors{concat(call.inputs, axisOf(call.attrs, call.type()), call.type())};
                    }};
const OpDef kSlice{
    "tosa.SLICE", "input | start size", MovesData,
    [](const Operands& in) {
        return Types{in[0].withShape(ops::croppedShape(in[0], in.attrs.ints("start"), in.attrs.ints("size")))};
    },
    [](const Call& call) { return Tensors{crop(call[0], call.attrs.ints("start"), call.type().shape)}; }};
const OpDef kPad{
    "tosa.PAD", "input | padding value=0", 0,
    [](const Operands& in) { return Types{in[0].withShape(ops::paddedShape(in[0], in.attrs.ints("padding")))}; },
    evalPad};
const OpDef kTile{"tosa.TILE", "input | multiples", MovesData, inferTile, evalTile};
const OpDef kReverse{"tosa.REVERSE", "input | axis", MovesData,
                     [](const Operands& in) { return axisOf(in.attrs, in[0]), Types{in[0]}; },
                     [](const Call& call) { return Tensors{flip(call[0], {axisOf(call.attrs, call.type())})}; }};
const OpDef kResize{"tosa.RESIZE", "input | scale offset border mode=1", 0, inferResize, evalResize};
const OpDef kGather{"tosa.GATHER", "values indices", 0, inferGather, evalGather};
const OpDef kScatter{"tosa.SCATTER", "values indices input", 0, inferScatter, evalScatter};
const OpDef kIdentity{"tosa.IDENTITY", "input", MovesData, ops::likeFirst,
                      [](const Call& call) { return call.inputs; }};

} // namespace dg::tosa

dg::ops::OpList dg::ops::tosaMovementOps() {
    using namespace tosa;
    return {&kReshape, &kTranspose, &kConcat, &kSlice,   &kPad,     &kTile,
            &kReverse, &kResize,    &kGather, &kScatter, &kIdentity};
}
