#include "engine/partition/op_view.h"

namespace dg {

const Node* OpView::fusedActivation() const {
    return cluster() && cluster()->activation >= 0 ? &graph().node(cluster()->activation) : nullptr;
}

QuantPtr OpView::quant(size_t operand) const {
    const Value input = node.input(operand);
    if (!input || !cluster() || !graph().producer(input).op->has(Dequantizes)) return nullptr;
    return graph().producer(input).attrs.quant();
}

Value OpView::source(size_t operand) const {
    return quant(operand) ? graph().producer(node.input(operand)).input(0) : node.input(operand);
}

const Tensor* OpView::constant(size_t operand) const {
    if (!has(operand)) return nullptr;
    const Node& producer = graph().producer(source(operand));
    return producer.is(kConstant) ? &producer.attrs.tensor("value") : nullptr;
}

const Node& OpView::result() const {
    return cluster() && cluster()->quantize >= 0 ? graph().node(cluster()->quantize) : node;
}

QuantPtr OpView::resultQuant() const { return result().op->has(Quantizes) ? result().attrs.quant() : nullptr; }

} // namespace dg
