#include "engine/kernels/quantize.h"
#include "engine/ops/edge/edge.h"
#include "engine/passes/pass.h"

namespace dg::passes {
namespace {

/// The Q that is all that reads a store's state, if the store writes codes of that Q's scale.
const Node* onlyQuantizerOf(const Graph& graph, const Uses& uses, const Node& store) {
    const std::span<const NodeId> users = uses.of(store.input(0));
    const Node& stored = graph.producer(store.input(1));
    if (!graph.producer(store.input(0)).is(edge::kState) || users.size() != 2 || users[0] == Uses::kReturned)
        return nullptr;
    const Node& reader = graph.node(users[0]);
    const bool matches =
        reader.is(edge::kQuantize) && stored.is(edge::kDequantize) && *reader.attrs.quant() == *stored.attrs.quant();
    return matches && users[1] == store.id ? &reader : nullptr;
}

GraphPtr keepStateInCodes(const GraphPtr& graph, PassContext& context) {
    const Uses uses(*graph);
    Builder builder(graph->origins);
    std::map<NodeId, Value> replaced;
    for (const Node& node : graph->nodes) builder.append(node);
    for (const Node& store : graph->nodes) {
        if (!store.is(edge::kStore)) continue;
        const Node* quantize = onlyQuantizerOf(*graph, uses, store);
        const Node& before = graph->producer(store.input(0));
        if (!quantize) {
            if (before.is(edge::kState) && isFloat(before.type().dtype))
                context.log.nearMisses.push_back({before.name, "it is not both read and stored as codes of one scale"});
            continue;
        }
        Node& state = builder.edit(store.input(0));
        state.attrs.set("value", kernels::quantize(before.attrs.tensor("value"), *quantize->attrs.quant()));
        state.outputs = quantize->outputs;
        state.sourceTensor = quantize->sourceTensor;
        Node& storing = builder.edit(store.output());
        storing.inputs[1] = graph->producer(store.input(1)).input(0);
        storing.outputs = quantize->outputs;
        replaced[quantize->id] = state.output();
        ++context.log.rewrites;
    }
    if (replaced.empty()) return graph;
    for (const Node& node : graph->nodes)
        for (Value& operand : builder.edit(node.output()).inputs)
            if (replaced.contains(operand.node)) operand = replaced.at(operand.node);
    return share(builder.finish(graph->outputs));
}

} // namespace

Pass quantizeState() {
    return {
        "quantize-state",
        "Keeps state in codes from one call to the next. That spares the CPU a Q and a DQ, and the arena the floats.",
        keepStateInCodes};
}

} // namespace dg::passes
