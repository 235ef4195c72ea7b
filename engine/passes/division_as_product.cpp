#include "engine/ops/edge/edge.h"
#include "engine/passes/pass.h"

#include <algorithm>
#include <cmath>

namespace dg::passes {
namespace {

constexpr double kSmallestDivisor = 1e-12;

void restateDivision(Rewriter& rw, const Node& div) {
    if (!div.is(edge::kDiv) || rw.type(div.input(0)).dtype != div.type().dtype) return;
    const Tensor* divisor = rw.constantOf(div.input(1));
    if (!divisor) return rw.decline("its divisor is computed while the model runs");
    Floats values = divisor->doubles();
    if (std::ranges::any_of(values, [](double value) { return std::fabs(value) <= kSmallestDivisor; }))
        return rw.decline("its divisor holds a zero");
    for (double& value : values) value = 1 / value;
    // A number keeps its precision, which a 16-bit type may lack the range for.
    const bool isNumber = divisor->shape().empty() && div.type().rank() > 0 && isFloat(divisor->dtype());
    const Type factors{isNumber ? divisor->dtype() : div.type().dtype, divisor->shape()};
    rw.replace(rw.add(edge::kMul, {div.input(0), rw.constant(Tensor::of(factors, values))}));
}

} // namespace

Pass divisionAsProduct() {
    return patternPass(
        "division-as-product",
        "Restates a division by a constant as a product with its reciprocal. The NPU can multiply, but not divide.",
        restateDivision, {&edge::kDiv});
}

} // namespace dg::passes
