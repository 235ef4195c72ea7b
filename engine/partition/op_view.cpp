#include "engine/partition/op_view.h"

namespace dg {

const Node* Site::fusedActivation() const {
    return cluster() && cluster()->activation >= 0 ? &graph().node(cluster()->activation) : nullptr;
}

QuantPtr Site::quant(size_t operand) const {
    const Value input = node.input(operand);
    if (!input || !cluster() || !graph().producer(input).op->has(Dequantizes)) return nullptr;
    return graph().producer(input).attrs.quant();
}

Value Site::source(size_t operand) const {
    return quant(operand) ? graph().producer(node.input(operand)).input(0) : node.input(operand);
}

const Tensor* Site::constant(size_t operand) const {
    if (!has(operand)) return nullptr;
    const Node& producer = graph().producer(source(operand));
    return producer.is(kConstant) ? &producer.attrs.tensor("value") : nullptr;
}

const Node& Site::result() const {
    return cluster() && cluster()->quantize >= 0 ? graph().node(cluster()->quantize) : node;
}

QuantPtr Site::resultQuant() const { return result().op->has(Quantizes) ? result().attrs.quant() : nullptr; }

} // namespace dg
