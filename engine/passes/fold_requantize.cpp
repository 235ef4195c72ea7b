#include "engine/passes/pass.h"

namespace dg::passes {
namespace {

void dropRequantize(Rewriter& rw, const Node& quantize) {
    const Node* dequantize = quantize.op->has(Quantizes) ? rw.producedBy(quantize.input(0), Dequantizes) : nullptr;
    if (!dequantize) return;
    const Quant &from = *dequantize->attrs.quant(), &to = *quantize.attrs.quant();
    if (from != to) return rw.decline("it changes {} to {}", quantLabel(from), quantLabel(to));
    rw.replace(dequantize->input(0));
}

} // namespace

Pass foldRequantize() {
    return patternPass(
        "fold-requantize",
        "Removes a DQ followed by a Q with the same parameters. The pair gives back the codes it was given.",
        dropRequantize);
}

} // namespace dg::passes
