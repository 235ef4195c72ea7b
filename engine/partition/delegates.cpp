#include "engine/partition/delegates.h"

#include "engine/ir/builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_set>

namespace dg {
namespace {

/// Copies nodes of one graph into another, and brings constants along as they are needed.
class Copier : public Builder {
public:
    explicit Copier(const Graph& source) : Builder(source.origins), m_source(source) {}

    void bind(Value original, Value copy) { m_copies[original] = copy; }

    Values copiesOf(const Values& originals) {
        Values copies;
        for (const Value original : originals) {
            if (original && !m_copies.contains(original))
                bind(original, copy(m_source.producer(original), {}).output());
            copies.push_back(original ? m_copies.at(original) : Value{});
        }
        return copies;
    }

    void take(const Node& node) {
        for (const Value result : copy(node, copiesOf(node.inputs)).results()) bind(node.output(result.index), result);
    }

private:
    const Graph& m_source;
    std::map<Value, Value> m_copies;
};

struct Border {
    Values inputs, outputs;
};

/// Puts those that the model returns, as they are or dequantized, in its order, within the places that they hold.
void keepReturnOrder(const Graph& graph, Values& outputs) {
    Values returned;
    for (Value value : graph.outputs) {
        const Node& last = graph.producer(value);
        if (last.op->has(Dequantizes) && std::ranges::count(outputs, value) == 0) value = last.input(0);
        if (std::ranges::count(outputs, value) > std::ranges::count(returned, value)) returned.push_back(value);
    }
    for (auto next = returned.begin(); Value & output : outputs)
        if (std::ranges::count(returned, output) > 0) output = *next++;
}

/// In ExecuTorch's graph, a DQ stands right after its codes.
NodeId placeOf(const Node& node) { return node.op->has(Dequantizes) ? node.input(0).node : node.id; }

/// As ExecuTorch has them: outputs in the order they are computed, and inputs in the order they are first read. The
/// model's own inputs keep their order.
Border borderOf(const Partitioning& partitioning, int partition) {
    const Graph& graph = partitioning.graph();
    const auto outside = [&](NodeId id) { return id == Uses::kReturned || partitioning.partitionOf[id] != partition; };
    Border border;
    std::map<Value, NodeId> readAt;
    for (const NodeId id : partitioning.partitions[partition]) {
        const Node& node = graph.node(id);
        for (const Value input : node.inputs)
            if (input && outside(input.node) && !graph.producer(input).is(kConstant) &&
                readAt.emplace(input, placeOf(node)).second)
                border.inputs.push_back(input);
        for (const Value result : node.results())
            if (std::ranges::any_of(partitioning.analyzed->uses.of(result), outside)) border.outputs.push_back(result);
    }
    const bool allGiven =
        std::ranges::all_of(border.inputs, [&](Value input) { return graph.producer(input).is(kInput); });
    std::ranges::stable_sort(border.inputs, {}, [&](Value input) { return allGiven ? input.node : readAt.at(input); });
    std::ranges::stable_sort(border.outputs, {}, [&](Value output) { return placeOf(graph.producer(output)); });
    keepReturnOrder(graph, border.outputs);
    return border;
}

Graph bodyOf(const Partitioning& partitioning, int partition, const Border& border) {
    const Graph& graph = partitioning.graph();
    Copier body(graph);
    for (const Value input : border.inputs) {
        const Node& producer = graph.producer(input);
        body.setOrigins(producer.origins);
        body.bind(input, body.input(input.index == 0 ? producer.name : fmt::format("{}:{}", producer.name, input.index),
                                    graph.type(input)));
    }
    for (const NodeId id : partitioning.partitions[partition]) body.take(graph.node(id));
    return body.finish(body.copiesOf(border.outputs));
}

class Inliner {
public:
    explicit Inliner(const Graph& program) {
        m_result.graph.origins = program.origins;
        m_result.graph.outputs = add(program, {}, Partitioning::kCpu);
    }

    InlinedProgram take() { return std::move(m_result); }

private:
    Values add(const Graph& graph, const Values& arguments, int partition) {
        std::vector<Values> results(graph.nodes.size());
        for (size_t i = 0; i < arguments.size(); ++i) results[graph.inputs[i]] = {arguments[i]};
        const auto mapped = [&](Values values) {
            for (Value& value : values)
                if (value) value = results[value.node][value.index];
            return values;
        };
        for (const Node& node : graph.nodes) {
            if (node.is(kDelegate))
                results[node.id] = add(*node.attrs.graph("body"), mapped(node.inputs),
                                       static_cast<int>(node.attrs.integer("partition")));
            else if (results[node.id].empty()) results[node.id] = append(node, mapped(node.inputs), partition);
        }
        return mapped(graph.outputs);
    }

    Values append(Node node, Values inputs, int partition) {
        node.id = static_cast<NodeId>(m_result.graph.nodes.size());
        node.inputs = std::move(inputs);
        while (!m_names.insert(node.name).second) node.name += fmt::format("@{}", partition + 1);
        if (node.is(kInput)) m_result.graph.inputs.push_back(node.id);
        m_result.partitionOf.push_back(partition);
        return m_result.graph.nodes.emplace_back(std::move(node)).results();
    }

    InlinedProgram m_result;
    std::unordered_set<std::string> m_names;
};

} // namespace

Graph extractDelegates(const Partitioning& partitioning) {
    const Graph& graph = partitioning.graph();
    const auto count = static_cast<int>(partitioning.partitions.size());
    std::vector<std::vector<NodeId>> cpuNodesBefore(count + 1);
    for (const Node& node : graph.nodes)
        if (partitioning.partitionOf[node.id] == Partitioning::kCpu && !node.is(kConstant))
            cpuNodesBefore[node.is(kInput) ? 0 : partitioning.partitionsBefore[node.id]].push_back(node.id);

    Copier program(graph);
    for (int partition = 0; partition <= count; ++partition) {
        for (const NodeId id : cpuNodesBefore[partition]) program.take(graph.node(id));
        if (partition == count) break;
        const Border border = borderOf(partitioning, partition);
        const Values results =
            program.addAll(kDelegate, program.copiesOf(border.inputs),
                           {{"partition", partition}, {"body", share(bodyOf(partitioning, partition, border))}});
        program.edit(results.front()).name = fmt::format("partition#{}", partition);
        for (size_t i = 0; i < results.size(); ++i) program.bind(border.outputs[i], results[i]);
    }
    return program.finish(program.copiesOf(graph.outputs));
}

GraphPtr transformBodies(const GraphPtr& program, const std::function<GraphPtr(const GraphPtr&, int)>& transform) {
    Graph result = *program;
    bool changed = false;
    for (Node& node : result.nodes) {
        if (!node.is(kDelegate)) continue;
        const GraphPtr body = transform(node.attrs.graph("body"), static_cast<int>(node.attrs.integer("partition")));
        changed |= body != node.attrs.graph("body");
        node.attrs.set("body", body);
    }
    return changed ? share(std::move(result)) : program;
}

InlinedProgram inlineDelegates(const Graph& program) { return Inliner(program).take(); }

} // namespace dg
