#include "engine/ops/edge/edge.h"
#include "engine/passes/pass.h"

namespace dg::passes {
namespace {

void runOnCodes(Rewriter& rw, const Node& quantize) {
    if (!quantize.is(edge::kQuantize)) return;
    const Node& move = rw.producer(quantize.input(0));
    if ((!move.is(edge::kPermute) && !move.is(edge::kCat)) || rw.useCount(move.output()) > 1) return;

    Values codes;
    for (const Value input : move.inputs) {
        const Node* dequantize = rw.producedBy(input, edge::kDequantize);
        if (!dequantize) return;
        const Quant &from = *dequantize->attrs.quant(), &to = *quantize.attrs.quant();
        if (from != to) return rw.decline("{} takes {} and gives {}", move.name, quantLabel(from), quantLabel(to));
        codes.push_back(dequantize->input(0));
    }
    rw.replace(rw.repeat(move, codes));
}

} // namespace

Pass dropCpuQdq() {
    return patternPass("drop-cpu-qdq",
                       "Runs a permute or cat that stayed on the CPU directly on the codes. It only moves values, so "
                       "its DQ and Q are wasted work.",
                       runOnCodes);
}

} // namespace dg::passes
