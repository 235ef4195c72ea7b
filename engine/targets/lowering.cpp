#include "engine/targets/lowering.h"

#include "engine/kernels/movement.h"
#include "engine/ops/edge/edge.h"
#include "engine/support/error.h"

#include <algorithm>

namespace dg {

using kernels::kToChannelsFirst;
using kernels::kToChannelsLast;

Value Dialect::reshaped(Builder& builder, Value value, const Shape& shape) const {
    if (shape == builder.shape(value)) return value;
    Attrs attrs{{"shape", shape}};
    if (scalesInTypes) attrs.set("quant", builder.type(value).quant);
    return builder.add(*reshape, {value}, attrs);
}

Value Dialect::transposed(Builder& builder, Value value, const Ints& order) const {
    return std::ranges::is_sorted(order) ? value : builder.add(*transpose, {value}, {{std::string(orderAttr), order}});
}

std::map<const OpDef*, Rules> rulesOf(const SupportTable& table) {
    std::map<const OpDef*, Rules> rules;
    for (const Support& row : table) rules[row.op] = row.rules;
    return rules;
}

Ints inLayout(const OpView& op, const Ints& values) {
    return op.channelsLast() ? kernels::reordered(values, kToChannelsLast) : values;
}

int64_t axisInLayout(int64_t axis, int64_t rank, bool channelsLast) {
    return channelsLast ? kToChannelsFirst[normalAxis(axis, rank)] : normalAxis(axis, rank);
}

Ints interleaved(const Ints& before, const Ints& after) {
    Ints both;
    for (size_t axis = 0; axis < before.size(); ++axis) both.insert(both.end(), {before[axis], after[axis]});
    return both;
}

Reduction reductionOperand(Lowering& lowering, const OpView& op) {
    const int64_t rank = op.type(0).rank();
    Ints axes = edge::reducedAxes(op.attrs(), rank), kept = kToChannelsLast;
    std::erase_if(kept, [&](int64_t axis) { return std::ranges::binary_search(axes, axis); });
    const bool dropsCleanly = !op.attrs().flag("keepdim") && std::ranges::is_sorted(kept);
    const bool channelsLast = op.channelsLast() || (dropsCleanly && lowering.holdsChannelsLast(op, 0));
    for (int64_t& axis : axes) axis = axisInLayout(axis, rank, channelsLast);
    std::ranges::sort(axes);
    return {lowering.operand(op, 0, channelsLast), axes};
}

Lowering::Lowering(const AnalyzedGraph& analyzed, const Dialect& dialect)
    : Builder(analyzed.graph->origins), m_analyzed(analyzed), m_dialect(dialect) {
    m_restatesValidGraph = true;
    const Graph& graph = *analyzed.graph;
    for (const NodeId id : graph.inputs) {
        const Node& source = graph.node(id);
        Type type = source.type();
        const NodeId user = analyzed.uses.of(source.output()).front();
        if (dialect.scalesInTypes && graph.node(user).op->has(Dequantizes)) type.quant = graph.node(user).attrs.quant();
        setOrigins(source.origins);
        m_lowered[source.output()].plain = input(source.name, type);
    }
}

Graph Lowering::lower(const GraphPtr& partition, const SupportTable& table, const Dialect& dialect) {
    const AnalyzedGraph analyzed(partition);
    Lowering lowering(analyzed, dialect);
    for (const Node& node : partition->nodes) {
        const OpView op{analyzed, node};
        if (node.is(kInput) || node.is(kConstant) || (op.cluster() && op.cluster()->op != node.id)) continue;
        const auto row = std::ranges::find(table, node.op, &Support::op);
        ensure(row != table.end(), "only ops of the table are delegated");

        std::vector<OriginId> origins = node.origins;
        if (const Node* fused = op.fusedActivation())
            origins.insert(origins.end(), fused->origins.begin(), fused->origins.end());
        lowering.setOrigins(origins);
        const auto firstNew = std::ssize(lowering.m_nodes);
        const Value result = within(node.name, [&] { return row->lower(lowering, op); });
        ensure(lowering.shape(result) == inLayout(op, node.type().shape), "an emitter gives its op's shape");

        if (result.node >= firstNew)
            lowering.edit(result).sourceTensor = {op.result().sourceTensor.origin, op.resultQuant(), op.channelsLast(),
                                                  op.result().sourceTensor.channelFactors};
        lowering.m_lowered[op.result().output()] =
            op.channelsLast() ? LoweredValue{{}, result, true} : LoweredValue{result, {}};
    }
    Values outputs;
    for (const Value output : partition->outputs) {
        lowering.setOrigins(partition->producer(output).origins);
        outputs.push_back(lowering.lowered(output, /*channelsLast=*/false));
    }
    return lowering.finish(outputs);
}

Value Lowering::lowered(Value source, bool channelsLast) {
    LoweredValue& entry = m_lowered.at(source);
    if (channelsLast && !entry.channelsLast) entry.channelsLast = transposed(entry.plain, kToChannelsLast);
    if (!channelsLast && !entry.plain) entry.plain = transposed(entry.channelsLast, kToChannelsFirst);
    return channelsLast ? entry.channelsLast : entry.plain;
}

bool Lowering::holdsChannelsLast(const OpView& op, size_t index) const {
    return !op.constant(index) && m_lowered.at(op.source(index)).madeChannelsLast;
}

Tensor Lowering::constantOperand(const OpView& op, size_t index, const Ints& order) const {
    const Tensor tensor = kernels::permute(*op.constant(index), order);
    if (!m_dialect.scalesInTypes) return tensor;
    Quant quant = *op.quant(index);
    if (quant.perChannel()) quant.axis = kernels::inverseOrder(order)[quant.axis];
    return tensor.retyped({tensor.dtype(), tensor.shape(), share(std::move(quant))});
}

Value Lowering::operand(const OpView& op, size_t index, bool channelsLast) {
    if (op.constant(index))
        return constant(
            constantOperand(op, index, channelsLast ? kToChannelsLast : kernels::identityOrder(op.type(index).rank())));
    const Value value = lowered(op.source(index), channelsLast);
    if (!m_dialect.scalesInTypes || type(value).quant->sameEncoding(*op.quant(index))) return value;
    // A model may read the same codes at another scale.
    return add(*m_dialect.reshape, {value}, {{"shape", shape(value)}, {"quant", op.quant(index)}});
}

Value Lowering::operand(const OpView& op, size_t index) {
    Shape raised = op.shape(index);
    const int64_t missing = op.node.op->has(Elementwise) ? op.node.type().rank() - std::ssize(raised) : 0;
    if (missing == 0) return operand(op, index, op.channelsLast());

    raised.insert(raised.begin(), missing, 1);
    const Ints order = inLayout(op, kernels::identityOrder(std::ssize(raised)));
    const Value plain = operand(op, index, /*channelsLast=*/false);
    if (const Tensor* tensor = constantOf(plain)) return constant(kernels::permute(tensor->reshaped(raised), order));
    return transposed(reshaped(plain, raised), order);
}

} // namespace dg
