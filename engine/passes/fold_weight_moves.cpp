#include "engine/kernels/movement.h"
#include "engine/ops/edge/edge.h"
#include "engine/passes/pass.h"
#include "engine/simulate/interpreter.h"

namespace dg::passes {
namespace {

void foldMoveIntoWeight(Rewriter& rw, const Node& move) {
    if (!move.is(edge::kPermute) && !move.is(edge::kView)) return;
    const Node* dequantize = rw.producedBy(move.input(0), Dequantizes);
    const Tensor* weight = rw.constantOf(dequantize ? dequantize->input(0) : move.input(0));
    if (!weight) return;
    const auto moved = [&] { return rw.constant(evaluate(move, {*weight}).front()); };
    if (!dequantize) return rw.replace(moved());

    Quant quant = *dequantize->attrs.quant();
    if (quant.perChannel()) {
        if (move.is(edge::kView)) return rw.decline("the weight has a scale for each channel");
        quant.axis =
            kernels::inverseOrder(kernels::checkedOrder(move.attrs.ints("dims"), move.type().rank()))[quant.axis];
    }
    rw.replace(edge::dequantize(rw, moved(), share(std::move(quant)), move.type().dtype));
}

} // namespace

Pass foldWeightMoves() {
    return patternPass("fold-weight-moves",
                       "Stores a weight already permuted or reshaped, as a decomposed linear layer needs it. The move "
                       "would otherwise run with every inference.",
                       foldMoveIntoWeight);
}

} // namespace dg::passes
