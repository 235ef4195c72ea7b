#include "engine/kernels/movement.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/tflite/tflite.h"
#include "engine/targets/neutron/neutron.h"

#include <algorithm>

namespace dg::neutron {
namespace {

bool transposes(const Node* node, const Ints& order) {
    return node && node->is(tfl::kTranspose) && node->attrs.ints("perm") == order;
}

void hoist(Rewriter& rw, const Node& call) {
    if (!call.is(kDelegate)) return;
    const Graph& old = *call.attrs.graph("body");
    const Uses uses(old);
    Graph body = old;
    Values arguments = call.inputs, moved(old.nodes.size());
    for (size_t i = 0; i < arguments.size(); ++i) {
        const Node* first = uses.onlyUser({old.inputs[i]});
        if (!transposes(first, kernels::kToChannelsLast)) continue;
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
    for (Value& output : body.outputs)
        output = skipped(transposes(&old.producer(output), kernels::kToChannelsFirst) ? old.producer(output).input(0)
                                                                                      : output);
    if (arguments == call.inputs && body.outputs == old.outputs) return;

    Node changed = call;
    changed.attrs.set("body", share(rebuilt.finish(body.outputs)));
    Values results = rw.repeat(changed, arguments);
    for (size_t i = 0; i < results.size(); ++i) {
        const Node& last = old.producer(old.outputs[i]);
        if (body.outputs[i] == old.outputs[i]) continue;
        rw.merging({&last});
        results[i] = edge::permute(rw, results[i], last.attrs.ints("perm"));
    }
    rw.replace(results);
}

} // namespace

Pass hoistLayoutChanges() {
    return required(patternPass(
        "hoist-layout-changes",
        "Moves the transposes at each partition's edge to the CPU. The files then take and give images channels-last.",
        hoist));
}

} // namespace dg::neutron
