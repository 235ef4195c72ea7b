#include "engine/simulate/interpreter.h"

#include "engine/ops/edge/edge.h"
#include "engine/ops/tosa/tosa.h"

#include <algorithm>

namespace dg {
namespace {

Tensors evaluate(const Node& node, const Tensors& inputs, bool wantsAllResults) {
    if (node.is(edge::kCond))
        return run(*node.attrs.graph(inputs[0].to(DType::Bool).ints().front() ? "then" : "else"),
                   {inputs.begin() + 1, inputs.end()});
    if (node.op->eval) return node.op->eval({node.attrs, inputs, node.outputs, wantsAllResults});
    Operands operands{node.attrs, {}};
    Tensors present;
    for (const Tensor& input : inputs) {
        operands.types.push_back(input ? &input.type() : nullptr);
        if (input) present.push_back(input);
    }
    return run(expand(*node.op, operands), present);
}

Tensors callDelegate(const Node& node, const Tensors& inputs, const Watcher& watcher, const Job& job,
                     Watching watching) {
    const auto partition = static_cast<int>(node.attrs.integer("partition"));
    Watcher inside;
    if (watcher) inside = [&](const Node& inner, Tensors& results, int) { watcher(inner, results, partition); };
    Tensors results = run(*node.attrs.graph("body"), inputs, inside, job, watching);
    for (size_t i = 0; i < results.size(); ++i) results[i] = results[i].retyped(node.outputs[i]);
    return results;
}

void checkInputs(const Graph& graph, const Tensors& inputs) {
    if (inputs.size() != graph.inputs.size())
        reject("found {} inputs, expected {}", inputs.size(), graph.inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
        const Node& input = graph.node(graph.inputs[i]);
        if (inputs[i].dtype() != input.type().dtype || inputs[i].shape() != input.type().shape)
            reject("input {} is {}, expected {}", input.name, toString(inputs[i].type()), toString(input.type()));
    }
}

} // namespace

const Node* firstOpaque(const Graph& graph) {
    for (const Node& node : graph.nodes) {
        if (node.is(kOpaque)) return &node;
        for (const Attr& attr : node.attrs)
            if (const auto* inner = std::get_if<GraphPtr>(&attr.value))
                if (const Node* found = firstOpaque(**inner)) return found;
    }
    return nullptr;
}

void requireRunnable(const Graph& graph) {
    if (const Node* node = firstOpaque(graph))
        reject("{} ({}) cannot be run: {}. Replace that op in the model, or export the parts before and after it",
               node->name, node->opName(), node->attrs.text("why"));
}

Tensors evaluate(const Node& node, const Tensors& inputs) { return evaluate(node, inputs, /*wantsAllResults=*/true); }

Tensors run(const Graph& graph, const Tensors& inputs, const Watcher& watcher, const Job& job, Watching watching) {
    requireRunnable(graph);
    checkInputs(graph, inputs);
    std::vector<Tensors> results(graph.nodes.size());
    for (size_t i = 0; i < inputs.size(); ++i)
        results[graph.inputs[i]] = {inputs[i].retyped(graph.node(graph.inputs[i]).type())};

    const Uses uses(graph);
    const bool fuses = !watcher || watching == Watching::AllButSums;
    for (const Node& node : graph.nodes) {
        job.checkCancelled();
        Tensors operands;
        for (const Value input : node.inputs) operands.push_back(input ? results[input.node][input.index] : Tensor());
        for (const Value input : node.inputs)
            if (input && uses.of(input).back() == node.id) results[input.node][input.index] = {};

        const Node* user = fuses && tosa::sumsCodes(node) ? uses.onlyUser(node.output()) : nullptr;
        if (user && user->is(tosa::kRescale)) {
            results[user->id] = {within(node.name, [&] { return tosa::sumsRescaled(node, operands, *user); })};
            results[node.id].emplace_back();
            continue;
        }
        if (node.is(kDelegate)) {
            results[node.id] = callDelegate(node, operands, watcher, job, watching);
        } else if (results[node.id].empty()) {
            const bool wantsAll = std::ranges::any_of(
                node.results(), [&](Value result) { return result.index > 0 && !uses.of(result).empty(); });
            results[node.id] = within(node.name, [&] { return evaluate(node, operands, wantsAll); });
        }
        if (watcher) watcher(node, results[node.id], -1);
    }

    Tensors outputs;
    for (const Value output : graph.outputs) outputs.push_back(results[output.node][output.index]);
    return outputs;
}

} // namespace dg
