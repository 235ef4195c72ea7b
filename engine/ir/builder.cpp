#include "engine/ir/builder.h"

#include "engine/support/error.h"
#include "engine/support/flat_tables.h"
#include "engine/support/limits.h"
#include "engine/support/parallel.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace dg {
namespace {

std::string_view roleOf(const Node& node) {
    if (node.op->has(Quantizes)) return "quantize";
    if (node.op->has(Dequantizes)) return "dequantize";
    return node.shortOpName();
}

void nameNewNodes(Graph& graph) {
    if (std::ranges::none_of(graph.nodes, [](const Node& node) { return node.name.empty(); })) return;
    FlatSet<std::string_view> taken;
    taken.reserve(graph.nodes.size());
    std::unordered_map<OriginId, int> opsFrom;
    for (const Node& node : graph.nodes) {
        if (!node.name.empty()) taken.insert(node.name);
        if (isCompute(node) && !node.origins.empty()) ++opsFrom[node.origins.front()];
    }
    FlatMap<std::string, int> nextNumber;
    for (Node& node : graph.nodes) {
        if (!node.name.empty()) continue;
        std::string stem(roleOf(node));
        if (!node.origins.empty()) {
            const std::string& origin = graph.origin(node.origins.front()).name;
            if (isCompute(node) && opsFrom[node.origins.front()] == 1 && taken.insert(origin).second) {
                node.name = origin;
                continue;
            }
            stem = fmt::format("{}/{}", origin, stem);
        }
        do node.name = fmt::format("{}#{}", stem, nextNumber[stem]++);
        while (!taken.insert(node.name).second);
    }
}

} // namespace

Node& Builder::append(Node node) {
    if (std::ssize(m_nodes) >= limits::nodes) reject("the graph has more than {} nodes", limits::nodes);
    node.id = static_cast<NodeId>(m_nodes.size());
    if (node.origins.empty()) node.origins = m_currentOrigins;
    if (node.is(kInput)) m_inputs.push_back(node.id);
    m_nodes.push_back(m_owned.emplace_back(&m_storage.emplace_back(std::move(node))));
    return m_storage.back();
}

void Builder::borrow(const Graph& graph) {
    for (const Node& node : graph.nodes) m_nodes.push_back(&node);
    m_owned.resize(m_nodes.size());
    m_inputs = graph.inputs;
}

const Node& Builder::producer(Value value) const {
    if (!value) reject("an operand is missing");
    return *m_nodes[value.node];
}

Node& Builder::edit(Value value) {
    Node*& owned = m_owned[value.node];
    if (!owned) m_nodes[value.node] = owned = &m_storage.emplace_back(producer(value));
    return *owned;
}

Node& Builder::copy(Node node, Values inputs) {
    node.inputs = std::move(inputs);
    return append(std::move(node));
}

Value Builder::input(std::string name, Type type) {
    return append({.op = &kInput, .name = std::move(name), .outputs = {std::move(type)}}).output();
}

Value Builder::constant(Tensor tensor) { return add(kConstant, {}, {{"value", std::move(tensor)}}); }

Values Builder::addAll(const OpDef& op, Values inputs, const Attrs& attrs) {
    while (!inputs.empty() && !inputs.back()) inputs.pop_back();
    Node node{.op = &op, .inputs = std::move(inputs)};
    checkTypes([&] {
        node.attrs = op.schema.complete(attrs);
        Operands operands{node.attrs, {}};
        for (const Value value : node.inputs) operands.types.push_back(value ? &type(value) : nullptr);
        node.outputs = inferTypes(op, operands);
    });
    return append(std::move(node)).results();
}

Value Builder::add(const OpDef& op, Values inputs, const Attrs& attrs) {
    return addAll(op, std::move(inputs), attrs).at(0);
}

const Tensor* Builder::constantOf(Value value) const {
    return value && producer(value).is(kConstant) ? &producer(value).attrs.tensor("value") : nullptr;
}

Graph Builder::finish(const Values& outputs) {
    std::vector<NodeId> order(m_nodes.size());
    std::iota(order.begin(), order.end(), 0);
    return finishInOrder(order, outputs);
}

Graph Builder::finishInOrder(const std::vector<NodeId>& order, const Values& outputs) {
    std::vector<bool> needed(m_nodes.size());
    for (const NodeId input : m_inputs) needed[input] = true;
    for (const Value output : outputs) needed[output.node] = true;
    for (auto id = order.rbegin(); id != order.rend(); ++id) {
        if (const Node& node = *m_nodes[*id];
            node.is(kOpaque) ? node.attrs.has("has_effect") : node.op->has(HasEffect) && !node.inputs.empty())
            needed[*id] = true;
        if (!needed[*id]) continue;
        for (const Value operand : m_nodes[*id]->inputs)
            if (operand) needed[operand.node] = true;
    }

    std::vector<NodeId> kept, renumbered(m_nodes.size(), -1);
    for (const NodeId id : order) {
        if (!needed[id]) continue;
        renumbered[id] = static_cast<NodeId>(kept.size());
        kept.push_back(id);
    }
    Graph graph{.nodes = std::vector<Node>(kept.size()), .origins = m_origins};
    parallelRanges(std::ssize(kept), 200, [&](int64_t begin, int64_t end) {
        for (const NodeId id : std::span(kept).subspan(begin, end - begin)) {
            Node& node = graph.nodes[renumbered[id]];
            if (m_owned[id]) node = std::move(*m_owned[id]);
            else node = *m_nodes[id];
            node.id = renumbered[id];
            for (Value& operand : node.inputs)
                if (operand) operand.node = renumbered[operand.node];
        }
    });
    for (const NodeId input : m_inputs) graph.inputs.push_back(renumbered[input]);
    for (const Value output : outputs) graph.outputs.push_back({renumbered[output.node], output.index});
    nameNewNodes(graph);
    return graph;
}

} // namespace dg
