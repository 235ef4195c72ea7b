#include "engine/targets/arm/building_blocks.h"

#include "engine/kernels/quantize.h"
#include "engine/kernels/rescale.h"
#include "engine/ops/tosa/tosa.h"
#include "engine/targets/arm/arm.h"

#include <cmath>

namespace dg::arm {

const Dialect kTosa{&tosa::kReshape, &tosa::kTranspose, "perms", false};

int64_t zeroPointOf(const QuantPtr& quant) { return quant ? quant->zeroPoint() : 0; }

Value rescale(Builder& out, Value value, const Floats& factors, int64_t inputZeroPoint, DType dtype,
              int64_t outputZeroPoint) {
    const bool scale32 = out.type(value).dtype != DType::I48;
    Ints mantissas, shifts;
    for (const double factor : factors) {
        const auto multiplier = kernels::Multiplier::forTosa(factor, scale32 ? 31 : 15);
        mantissas.push_back(multiplier.mantissa);
        shifts.push_back(multiplier.shift);
    }
    return out.add(tosa::kRescale, {value},
                   {{"dtype", dtype},
                    {"multiplier", mantissas},
                    {"shift", shifts},
                    {"input_zp", inputZeroPoint},
                    {"output_zp", outputZeroPoint},
                    {"scale32", scale32},
                    {"per_channel", factors.size() > 1}});
}

Value widened(Builder& out, Value codes, const Quant& quant, double step) {
    return rescale(out, codes, {quant.scale() / step}, quant.zeroPoint(), DType::I32, 0);
}

Value narrowed(Builder& out, const OpView& op, Value wide, const Floats& steps) {
    const Quant& result = *op.resultQuant();
    Floats factors = steps;
    for (double& factor : factors) factor /= result.scale();
    return activated(out, op, rescale(out, wide, factors, 0, result.dtype, result.zeroPoint()));
}

Value atResultScale(Builder& out, const OpView& op, Value value, const QuantPtr& from) {
    const QuantPtr to = op.resultQuant();
    if (!from || from->sameEncoding(*to)) return value;
    return activated(
        out, op,
        rescale(out, value, {double{from->scale()} / to->scale()}, from->zeroPoint(), to->dtype, to->zeroPoint()));
}

Value clamped(Builder& out, Value value, edge::Bounds bounds, const QuantPtr& quant) {
    const DType dtype = out.type(value).dtype;
    // As in PyTorch, the upper bound wins.
    bounds.min = std::min(bounds.min, bounds.max);
    if (isFloat(dtype)) {
        if (bounds == edge::Bounds{-INFINITY, INFINITY}) return value;
        return out.add(tosa::kClamp, {value}, {{"min_val", bounds.min}, {"max_val", bounds.max}});
    }
    const Quant codes = quant ? *quant : Quant::perTensor(1, 0, dtype);
    const int64_t low = kernels::quantize(bounds.min, codes), high = kernels::quantize(bounds.max, codes);
    // Symmetric 16-bit codes stop at -32767, and one step more is not worth an operator.
    if (low <= lowestOf(dtype) + (dtype == DType::I16 && quant ? 1 : 0) && high == highestOf(dtype)) return value;
    return out.add(tosa::kClamp, {value}, {{"min_val", low}, {"max_val", high}});
}

Value activated(Builder& out, const OpView& op, Value value) {
    const Node* fused = op.fusedActivation();
    return clamped(out, value, fused ? edge::clampBounds(*fused) : edge::Bounds{-INFINITY, INFINITY}, op.resultQuant());
}

Value againstConstant(Builder& out, const OpDef& op, Value value, double scalar) {
    return out.add(
        op, {value, out.constant(Tensor::of({out.type(value).dtype, Shape(out.shape(value).size(), 1)}, {scalar}))});
}

Value castTo(Builder& out, Value value, DType dtype) {
    return out.type(value).dtype == dtype ? value : out.add(tosa::kCast, {value}, {{"dtype", dtype}});
}

Value cropped(Builder& out, Value value, const Ints& start, const Shape& size) {
    return size == out.shape(value) ? value : out.add(tosa::kSlice, {value}, {{"start", start}, {"size", size}});
}

Value sliced(Builder& out, Value value, int64_t axis, int64_t start, int64_t count) {
    Shape size = out.shape(value);
    // Vela 5.1 crashes on some slices of more than four axes.
    if (size.size() > 4 && count != size[axis]) {
        const Value rows = kTosa.reshaped(out, value,
                                          {elementCount({size.begin(), size.begin() + axis}), size[axis],
                                           elementCount({size.begin() + axis + 1, size.end()})});
        size[axis] = count;
        return kTosa.reshaped(out, sliced(out, rows, 1, start, count), size);
    }
    Ints corner(size.size());
    corner[axis] = start;
    size[axis] = count;
    return cropped(out, value, corner, size);
}

/// Makes the steps rows, and takes their first column.
Value everyNth(Builder& out, Value value, int64_t axis, int64_t start, int64_t count, int64_t step) {
    if (step == 1 || count <= 1) return sliced(out, value, axis, start, count);
    Shape shape = out.shape(value);
    const int64_t available = std::min(shape[axis] - start, count * step);
    const int64_t before = elementCount({shape.begin(), shape.begin() + axis}),
                  after = elementCount({shape.begin() + axis + 1, shape.end()});
    value = kTosa.reshaped(out, sliced(out, value, axis, start, available), {before, available, after});
    value = padded(out, value, {0, 0, 0}, {0, count * step - available, 0}, 0);
    shape[axis] = count;
    return kTosa.reshaped(out, sliced(out, kTosa.reshaped(out, value, {before, count, step, after}), 2, 0, 1), shape);
}

Value padded(Builder& out, Value value, const Ints& before, const Ints& after, double fill) {
    const Ints padding = interleaved(before, after);
    return padding == Ints(padding.size()) ? value
                                           : out.add(tosa::kPad, {value}, {{"padding", padding}, {"value", fill}});
}

Value joined(Builder& out, const Values& parts, int64_t axis) {
    // The longest list that TOSA's 8K level allows.
    constexpr ptrdiff_t kLongestList = 64;
    if (parts.size() == 1) return parts.front();
    if (std::ssize(parts) <= kLongestList) return out.add(tosa::kConcat, parts, {{"axis", axis}});
    const auto middle = parts.begin() + std::ssize(parts) / 2;
    return joined(out, {joined(out, {parts.begin(), middle}, axis), joined(out, {middle, parts.end()}, axis)}, axis);
}

Value tiledTo(Builder& out, Value value, const Shape& shape) {
    Ints multiples = shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) multiples[axis] /= out.shape(value)[axis];
    return shape == out.shape(value) ? value : out.add(tosa::kTile, {value}, {{"multiples", multiples}});
}

Value fittedTo(Builder& out, Value image, kernels::Window& window) {
    Shape kept = out.shape(image);
    for (const size_t axis : {0, 1}) {
        const int64_t trailing = window.padAfter[axis] - window.leftOver(axis, kept[axis + 1]);
        window.padAfter[axis] = std::max<int64_t>(trailing, 0);
        kept[axis + 1] += std::min<int64_t>(trailing, 0);
    }
    window.roundsUp = false;
    return cropped(out, image, Ints(4), kept);
}

Ints padList(const kernels::Window& window) { return interleaved(window.padBefore, window.padAfter); }

} // namespace dg::arm
