#include "engine/ops/edge/edge.h"
#include "engine/ops/families.h"
#include "engine/support/error.h"

namespace dg::edge {
namespace {

Types inferCond(const Operands& in) {
    if (in[0].count() != 1) reject("the condition is {}, expected one element", toString(in[0]));
    const Operands passed{in.attrs, {in.types.begin() + 1, in.types.end()}};
    Types types = resultsOfCalling(*in.attrs.graph("then"), passed);
    if (types != resultsOfCalling(*in.attrs.graph("else"), passed)) reject("its branches give different types");
    return types;
}

Types inferStore(const Operands& in) {
    if (in[0] != in[1]) reject("{} cannot be stored in {}", toString(in[1]), toString(in[0]));
    return {in[0]};
}

} // namespace

const OpDef kCond{.name = "higher_order.cond", .schema = "condition operands* | then else", .infer = inferCond};
const OpDef kState{"state", "| value", 0, [](const Operands& in) { return Types{in.attrs.tensor("value").type()}; },
                   [](const Call& call) { return Tensors{call.attrs.tensor("value")}; }};
const OpDef kStore{"aten.copy_.default", "self src | carried=none", HasEffect, inferStore,
                   [](const Call& call) { return Tensors{call[1]}; }};

bool storesState(const Graph& graph, const Node& node) {
    return node.is(kStore) && (graph.producer(node.input(0)).is(kState) || node.attrs.has("carried"));
}

bool isCarried(const Graph& graph, NodeId input) {
    return std::ranges::any_of(
        graph.nodes, [&](const Node& node) { return storesState(graph, node) && node.input(0).node == input; });
}

} // namespace dg::edge

dg::ops::OpList dg::ops::controlOps() { return {&edge::kCond, &edge::kState, &edge::kStore}; }
