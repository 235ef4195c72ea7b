#include "engine/passes/shared_rewrites.h"

#include "engine/kernels/movement.h"
#include "engine/ops/edge/edge.h"

#include <algorithm>
#include <cmath>

namespace dg::passes {

std::optional<Affine> affineOf(const Builder& builder, const Node& norm) {
    if (!std::all_of(norm.inputs.begin() + 1, norm.inputs.end(), [&](Value v) { return !v || builder.constantOf(v); }))
        return std::nullopt;
    const auto valuesOr = [&](size_t operand, double fallback) {
        return norm.input(operand) ? builder.constantOf(norm.input(operand))->doubles()
                                   : Floats(norm.type().size(1), fallback);
    };
    Affine affine{valuesOr(1, 1), valuesOr(2, 0)};
    const Floats mean = valuesOr(3, 0), variance = valuesOr(4, 1);
    for (size_t c = 0; c < mean.size(); ++c) {
        affine.factors[c] /= std::sqrt(variance[c] + norm.attrs.number("eps"));
        affine.shifts[c] -= mean[c] * affine.factors[c];
    }
    return affine;
}

bool isIdentity(const Node& node, const Type& operand) {
    if (node.inputs.size() != 1 || node.outputs.size() != 1 || node.type() != operand) return false;
    if (node.is(edge::kPermute))
        return kernels::keepsMemoryOrder(operand.shape, kernels::checkedOrder(node.attrs.ints("dims"), operand.rank()));
    return (node.op->has(MovesData) && !node.is(edge::kFlip)) || node.is(edge::kCast);
}

int64_t largestDivisor(int64_t value, int64_t limit) {
    int64_t divisor = std::min(value, limit);
    while (value % divisor != 0) --divisor;
    return divisor;
}

Value subsampled(Builder& builder, Value image, const Ints& steps, const Shape& shape) {
    for (const int64_t axis : {2, 3})
        if (builder.shape(image)[axis] != shape[axis])
            image = builder.add(
                edge::kSlice, {image},
                {{"dim", axis}, {"end", (shape[axis] - 1) * steps[axis - 2] + 1}, {"step", steps[axis - 2]}});
    return image;
}

} // namespace dg::passes
