#include "engine/kernels/movement.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/precision.h"
#include "engine/passes/pass.h"

namespace dg::passes {
namespace {

using namespace edge;

Values centredNorm(Builder& b, const Node& norm) {
    const Ints all = kernels::identityOrder(norm.type().rank());
    const Ints axes{all.end() - std::ssize(norm.attrs.ints("normalized_shape")), all.end()};
    const Value mean = keepingAxes(b, kMean, norm.input(0), axes);
    Values results =
        b.addAll(kLayerNorm, {b.add(kSub, {norm.input(0), mean}), norm.input(1), norm.input(2)}, norm.attrs);
    results[1] = mean;
    return results;
}

void subtractMeanFirst(Rewriter& rw, const Node& node) {
    if (node.is(kLayerNorm)) rw.replace(inFloat32(rw, node, centredNorm));
}

} // namespace

Pass centreLayerNorms() {
    return required(patternPass("centre-layer-norms",
                                "Subtracts the mean before a layer norm that stayed on the CPU. ExecuTorch's kernel "
                                "gives noise or NaN where the mean is large.",
                                subtractMeanFirst));
}

} // namespace dg::passes
