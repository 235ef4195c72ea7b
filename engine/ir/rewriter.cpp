#include "engine/ir/rewriter.h"

#include "engine/support/error.h"

#include <algorithm>

namespace dg {

Rewriter::Rewriter(const GraphPtr& graph, PassLog& log)
    : Builder(graph->origins), m_source(graph), m_sourceUses(*graph), m_log(log), m_replacements(graph->nodes.size()) {
    m_restatesValidGraph = true;
    borrow(*graph);
    for (const Node& node : graph->nodes) {
        countResultsOf(node);
        for (int32_t i = 0; int& count : useCountsOf(node.id))
            count = static_cast<int>(m_sourceUses.of(node.output(i++)).size());
    }
}

void Rewriter::countResultsOf(const Node& node) {
    m_useCounts.resize(m_useCounts.size() + node.outputs.size());
    m_firstCount.push_back(static_cast<int>(m_useCounts.size()));
}

std::span<int> Rewriter::useCountsOf(NodeId id) {
    return {m_useCounts.data() + m_firstCount[id], m_useCounts.data() + m_firstCount[id + 1]};
}

bool Rewriter::isUsed(NodeId id) {
    return id + 1 < std::ssize(m_firstCount) && std::ranges::any_of(useCountsOf(id), [](int n) { return n > 0; });
}

GraphPtr Rewriter::apply(const GraphPtr& graph, PassLog& log, const Pattern& pattern) {
    const int before = log.rewrites;
    Rewriter rewriter(graph, log);
    for (const Node& node : graph->nodes) rewriter.visit(node.id, pattern);
    return log.rewrites == before ? graph : share(rewriter.finishRewrite());
}

GraphPtr Rewriter::applyRepeatedly(GraphPtr graph, PassLog& log, const Pattern& pattern) {
    for (GraphPtr before; before != graph;) {
        before = graph;
        log.nearMisses.clear();
        graph = apply(before, log, pattern);
    }
    return graph;
}

void Rewriter::visit(NodeId id, const Pattern& pattern) {
    if (std::ranges::any_of(m_nodes[id]->inputs, [&](Value operand) { return current(operand) != operand; }))
        for (Value& operand : edit({id}).inputs) operand = current(operand);
    const Node& node = *m_nodes[id];
    m_visited = &node;
    m_currentOrigins = node.origins;
    m_firstNew = static_cast<NodeId>(m_nodes.size());
    m_order.push_back(id);

    within(node.name, [&] { pattern(*this, node); });
    for (NodeId added = m_firstNew; added < std::ssize(m_nodes); ++added) m_order.push_back(added);
}

Value Rewriter::current(Value value) const {
    if (!value || m_replacements[value.node].empty()) return value;
    return m_replacements[value.node].at(value.index);
}

const Node* Rewriter::producedBy(Value value, const OpDef& op) const {
    return value && producer(value).is(op) ? &producer(value) : nullptr;
}

const Node* Rewriter::producedBy(Value value, Trait trait) const {
    return value && producer(value).op->has(trait) ? &producer(value) : nullptr;
}

int Rewriter::useCount(Value value) const { return m_useCounts[m_firstCount[value.node] + value.index]; }

void Rewriter::merging(std::initializer_list<const Node*> nodes) {
    m_currentOrigins.clear();
    for (const Node* node : nodes)
        for (const OriginId origin : node->origins)
            if (std::ranges::count(m_currentOrigins, origin) == 0) m_currentOrigins.push_back(origin);
}

Values Rewriter::repeat(const Node& node, Values inputs) {
    const Values results = addAll(*node.op, std::move(inputs), node.attrs);
    Node& added = edit(results.front());
    added.origins = node.origins;
    added.sourceTensor = node.sourceTensor;
    const auto earlier = m_copies.find(node.id);
    m_copies[added.id] = earlier == m_copies.end() ? node.id : earlier->second;
    return results;
}

void Rewriter::replace(const Values& results) {
    const Node& old = *m_visited;
    for (const Node* added : std::span(m_nodes).subspan(m_firstCount.size() - 1)) {
        countResultsOf(*added);
        for (const Value operand : added->inputs)
            if (operand) ++useCountsOf(operand.node)[operand.index];
    }
    const bool kept = std::ranges::any_of(results, [&](Value result) { return result.node == old.id; });
    for (size_t i = 0; i < results.size(); ++i) {
        if (!results[i] || results[i].node == old.id) continue;
        const auto laterUses = static_cast<int>(m_sourceUses.of(old.output(static_cast<int32_t>(i))).size());
        useCountsOf(results[i].node)[results[i].index] += laterUses;
        useCountsOf(old.id)[i] -= laterUses;
    }
    if (const Value first = results.front(); first.node >= m_firstNew && first.index == 0 && old.sourceTensor)
        edit(first).sourceTensor = old.sourceTensor;

    m_replacements[old.id] = results;
    if (!kept) release(old.id);
    // A node with an effect is only dropped once it has no operands.
    if (!kept && old.op->has(HasEffect)) edit(old.output()).inputs.clear();
    ++m_log.rewrites;
}

void Rewriter::release(NodeId id) {
    std::vector<NodeId> dead;
    if (!isUsed(id)) dead.push_back(id);
    while (!dead.empty()) {
        const Node& node = *m_nodes[dead.back()];
        dead.pop_back();
        for (const Value operand : node.inputs)
            if (operand && --useCountsOf(operand.node)[operand.index] == 0 && !isUsed(operand.node))
                dead.push_back(operand.node);
    }
}

Graph Rewriter::finishRewrite() {
    Values outputs;
    for (const Value output : m_source->outputs) outputs.push_back(current(output));

    const auto live = [&](NodeId id) { return isUsed(id); };
    for (const auto& [copy, original] : m_copies)
        if (live(copy) && !live(original)) edit({copy}).name = std::exchange(edit({original}).name, {});

    // A node that has outlived all others of its origin is named afresh, and so gets the origin's name.
    std::map<OriginId, std::vector<NodeId>> opsFrom;
    for (const Node* node : m_nodes)
        if (isCompute(*node) && !node->origins.empty() && !m_copies.contains(node->id))
            opsFrom[node->origins.front()].push_back(node->id);
    for (const auto& [origin, ops] : opsFrom)
        if (ops.size() > 1 && std::ranges::count_if(ops, live) == 1)
            edit({*std::ranges::find_if(ops, live)}).name.clear();
    return finishInOrder(m_order, outputs);
}

} // namespace dg
