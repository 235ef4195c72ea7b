#include "engine/kernels/movement.h"
#include "engine/ops/edge/edge.h"
#include "engine/targets/edges.h"

#include <algorithm>

namespace dg {
namespace {

struct Hoisting {
    bool transposes(const Node* node, const Ints& order) const {
        return node && node->is(*dialect.transpose) && node->attrs.ints(dialect.orderAttr) == order;
    }

    bool movesOperand(const Rewriter& rw, const Node& call, size_t index) const {
        const Value operand = rw.source().node(call.id).input(index);
        return borders == Borders::All ||
               (borders == Borders::ModelInputs && inputBehind(rw.source(), rw.sourceUses(), operand));
    }

    bool movesResult(const Rewriter& rw, Value result) const {
        return borders == Borders::All || (borders == Borders::ModelOutputs && outputAfter(rw.sourceUses(), result));
    }

    Dialect dialect;
    Borders borders;

    bool operator==(const Hoisting&) const = default;
};

void hoist(const Hoisting& hoisting, Rewriter& rw, const Node& call) {
    if (!call.is(kDelegate)) return;
    const Graph& old = *call.attrs.graph("body");
    const Uses uses(old);
    Graph body = old;
    Values arguments = call.inputs, moved(old.nodes.size());
    for (size_t i = 0; i < arguments.size(); ++i) {
        const Node* first = uses.onlyUser({old.inputs[i]});
        if (!hoisting.transposes(first, kernels::kToChannelsLast) || !hoisting.movesOperand(rw, call, i)) continue;
        body.nodes[old.inputs[i]].outputs = first->outputs;
        moved[first->id] = {old.inputs[i]};
        rw.merging({&old.node(old.inputs[i])});
        arguments[i] = edge::permute(rw, arguments[i], kernels::kToChannelsLast);
    }
    const auto skipped = [&](Value value) { return value && moved[value.node] ? moved[value.node] : value; };
    Builder rebuilt(old.origins);
    for (Node& node : body.nodes) {
        std::ranges::transform(node.inputs, node.inputs.begin(), skipped);
        rebuilt.append(std::move(node));
    }
    std::vector<bool> isMoved;
    for (Value& output : body.outputs) {
        const Node& last = old.producer(output);
        const Value result = call.output(static_cast<int32_t>(isMoved.size()));
        isMoved.push_back(hoisting.transposes(&last, kernels::kToChannelsFirst) && hoisting.movesResult(rw, result));
        output = skipped(isMoved.back() ? last.input(0) : output);
    }
    if (arguments == call.inputs && body.outputs == old.outputs) return;

    Node changed = call;
    changed.attrs.set("body", share(rebuilt.finish(body.outputs)));
    Values results = rw.repeat(changed, arguments);
    for (size_t i = 0; i < results.size(); ++i) {
        if (!isMoved[i]) continue;
        rw.merging({&old.producer(old.outputs[i])});
        results[i] = edge::permute(rw, results[i], kernels::kToChannelsFirst);
    }
    rw.replace(results);
}

} // namespace

Pass hoistLayoutChanges(const Dialect& dialect, Borders borders) {
    constexpr std::pair<const char*, const char*> kTexts[] = {
        {"hoist-layout-changes",
         "Moves the transposes at each partition's edge to the CPU. The files then take and give "
         "images channels-last."},
        {"hoist-input-transposes",
         "Moves the transpose of each of the model's inputs out of its partition. For an input "
         "that is channels-last, it then moves no bytes."},
        {"hoist-output-transposes", "Moves the transpose of each of the model's outputs out of its partition. For an "
                                    "output that is channels-last, it then moves no bytes."}};
    const auto& [name, summary] = kTexts[static_cast<size_t>(borders)];
    return required(patternPass(name, summary, {hoist, Hoisting{dialect, borders}}));
}

} // namespace dg
