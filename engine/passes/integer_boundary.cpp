#include "engine/passes/integer_boundary.h"
#include "engine/ir/builder.h"
#include "engine/ops/edge/edge.h"

#include <algorithm>

namespace dg::passes {
namespace {

/// The parameters that every use of an input quantizes it with, if they do.
QuantPtr commonQuant(const Graph& graph, std::span<const NodeId> users) {
    QuantPtr common;
    for (const NodeId user : users) {
        if (user == Uses::kReturned || !graph.node(user).is(edge::kQuantize)) return nullptr;
        const QuantPtr& quant = graph.node(user).attrs.quant();
        if (common && *common != *quant) return nullptr;
        common = quant;
    }
    return common;
}

} // namespace

std::pair<GraphPtr, Boundary> useIntegerBoundary(const GraphPtr& source, PassLog& log) {
    Graph graph = *source;
    const Uses uses(*source);
    Boundary boundary;
    const auto note = [&](const Node& node, const QuantPtr& quant, const char* reason) {
        if (quant) ++log.rewrites;
        else if (isFloat(node.type().dtype)) log.nearMisses.push_back({node.name, reason});
    };

    std::vector<NodeId> bypass(graph.nodes.size(), -1);
    for (const NodeId id : graph.inputs) {
        Node& input = graph.nodes[id];
        const QuantPtr& quant = boundary.inputs.emplace_back(commonQuant(graph, uses.of(input.output())));
        note(input, quant, "this input is also used in float");
        if (!quant) continue;
        input.outputs[0].dtype = quant->dtype;
        input.sourceTensor.quant = quant;
        for (const NodeId user : uses.of(input.output())) bypass[user] = id;
    }
    for (Value& output : graph.outputs) {
        const Node& last = graph.producer(output);
        const QuantPtr& quant =
            boundary.outputs.emplace_back(last.is(edge::kDequantize) ? last.attrs.quant() : nullptr);
        note(last, quant, "this output is computed in float");
        if (quant) output = last.input(0);
    }

    const auto redirect = [&](Value& value) {
        if (value && bypass[value.node] >= 0) value = {bypass[value.node], 0};
    };
    Builder builder(graph.origins);
    for (Node& node : graph.nodes) std::ranges::for_each(builder.append(std::move(node)).inputs, redirect);
    std::ranges::for_each(graph.outputs, redirect);
    return {share(builder.finish(graph.outputs)), boundary};
}

} // namespace dg::passes
