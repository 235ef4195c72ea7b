#include "engine/ir/graph.h"

#include "engine/ir/op.h"
#include "engine/support/error.h"
#include "engine/support/flat_tables.h"
#include "engine/support/parallel.h"

#include <algorithm>
#include <numeric>

namespace dg {
namespace {

void checkDefined(const Graph& graph, Value value, NodeId before) {
    if (value.node < 0 || value.node >= before || value.index < 0 ||
        value.index >= std::ssize(graph.producer(value).outputs))
        reject("it uses a value that is not defined before it");
}

void verifyNode(const Graph& graph, const Node& node) {
    for (const OriginId origin : node.origins)
        if (!graph.origins || origin < 0 || origin >= std::ssize(*graph.origins)) reject("its origin does not exist");

    Operands operands{node.attrs, {}};
    for (const Value input : node.inputs) {
        if (input) checkDefined(graph, input, node.id);
        operands.types.push_back(input ? &graph.type(input) : nullptr);
    }
    if (node.is(kInput) || node.is(kOpaque)) return;
    const Types inferred = inferTypes(*node.op, operands);
    if (inferred.size() != node.outputs.size())
        reject("it has {} results, but its op gives {}", node.outputs.size(), inferred.size());
    for (size_t i = 0; i < inferred.size(); ++i)
        if (inferred[i] != node.outputs[i])
            reject("its type is {}, but its op gives {}", toString(node.outputs[i]), toString(inferred[i]));
}

} // namespace

Values Node::results() const {
    Values values(outputs.size());
    for (int32_t i = 0; i < std::ssize(values); ++i) values[i] = output(i);
    return values;
}

std::string_view Node::opName() const { return is(kOpaque) ? std::string_view(attrs.text("op")) : op->name; }

std::string_view Node::shortOpName() const { return shortName(opName()); }

std::string_view shortName(std::string_view opName) {
    opName.remove_prefix(opName.find('.') + 1);
    return opName.substr(0, opName.find('.'));
}

const Node* Graph::find(std::string_view name) const {
    const auto found = std::ranges::find(nodes, name, &Node::name);
    return found == nodes.end() ? nullptr : &*found;
}

Uses::Uses(const Graph& graph) : m_graph(&graph), m_firstValue{0} {
    // The nodes are read only once, because those of a large graph do not fit in the cache.
    std::vector<std::pair<int32_t, NodeId>> uses;
    for (const Node& node : graph.nodes) {
        m_firstValue.push_back(m_firstValue.back() + static_cast<int32_t>(node.outputs.size()));
        for (const Value input : node.inputs)
            if (input) uses.emplace_back(number(input), node.id);
    }
    for (const Value output : graph.outputs) uses.emplace_back(number(output), kReturned);

    m_firstUser.resize(m_firstValue.back() + 1);
    for (const auto& [value, user] : uses) ++m_firstUser[value + 1];
    std::partial_sum(m_firstUser.begin(), m_firstUser.end(), m_firstUser.begin());
    m_users.resize(m_firstUser.back());
    std::vector<int32_t> next = m_firstUser;
    for (const auto& [value, user] : uses) m_users[next[value]++] = user;
}

const Node* Uses::onlyUser(Value value) const {
    const auto& users = of(value);
    return users.size() == 1 && users[0] != kReturned ? &m_graph->node(users[0]) : nullptr;
}

void verify(const Graph& graph) {
    FlatSet<std::string_view> names;
    names.reserve(graph.nodes.size());
    const auto count = static_cast<NodeId>(graph.nodes.size());
    for (NodeId id = 0; id < count; ++id) {
        const Node& node = graph.node(id);
        if (node.id != id) reject("{}: its id is {}, but it is at position {}", node.name, node.id, id);
        if (!names.insert(node.name).second) reject("{}: two nodes have this name", node.name);
    }
    parallelRanges(count, 300, [&](int64_t begin, int64_t end) {
        for (const Node& node : std::span(graph.nodes).subspan(begin, end - begin))
            within(node.name, [&] { verifyNode(graph, node); });
    });
    for (const NodeId input : graph.inputs)
        if (input < 0 || input >= count || !graph.node(input).is(kInput)) reject("an input is not an input node");
    within("the graph's result", [&] {
        for (const Value output : graph.outputs) checkDefined(graph, output, count);
    });
}

} // namespace dg
