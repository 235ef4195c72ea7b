#include "engine/simulate/earlier_run.h"

#include "engine/ir/op.h"
#include "engine/ops/tosa/tosa.h"
#include "engine/simulate/interpreter.h"
#include "engine/support/flat_tables.h"

#include <algorithm>

namespace dg {
namespace {

constexpr NodeId kNoTwin = -1;

/// At a delegate's border, a tensor gains or loses the scale in its type.
const OpDef kBorder{.name = "border", .schema = "input", .eval = [](const Call& call) {
                        return Tensors{call[0].retyped(call.type())};
                    }};

NodeId append(Graph& graph, Node node) {
    node.id = static_cast<NodeId>(graph.nodes.size());
    if (node.is(kInput)) graph.inputs.push_back(node.id);
    return graph.nodes.emplace_back(std::move(node)).id;
}

Value appendBorder(Graph& flat, std::string name, Value from, const Type& type) {
    return {append(flat, {.op = &kBorder, .name = std::move(name), .inputs = {from}, .outputs = {type}})};
}

/// Appends a graph whose inputs are `operands`, and gives its outputs.
Values inlineInto(Graph& flat, const Graph& graph, const Values& operands, const std::string& prefix) {
    std::vector<Values> results(graph.nodes.size());
    for (size_t i = 0; i < operands.size(); ++i) {
        const Node& input = graph.node(graph.inputs[i]);
        results[input.id] = {appendBorder(flat, fmt::format("{}<{}", prefix, i), operands[i], input.type())};
    }
    const auto moved = [&](Values values) {
        for (Value& value : values)
            if (value) value = results[value.node][value.index];
        return values;
    };
    for (const Node& node : graph.nodes) {
        if (node.is(kInput)) continue;
        if (node.is(kDelegate)) {
            const std::string inner = fmt::format("{}{}/", prefix, node.attrs.integer("partition"));
            Values& outputs = results[node.id] = inlineInto(flat, *node.attrs.graph("body"), moved(node.inputs), inner);
            for (size_t i = 0; i < outputs.size(); ++i)
                outputs[i] = appendBorder(flat, fmt::format("{}>{}", inner, i), outputs[i], node.outputs[i]);
            continue;
        }
        Node copy = node;
        copy.name = prefix + node.name;
        copy.inputs = moved(node.inputs);
        results[node.id] = flat.node(append(flat, std::move(copy))).results();
    }
    return moved(graph.outputs);
}

Graph flattened(const Graph& program) {
    Graph flat;
    Values inputs;
    for (const NodeId input : program.inputs)
        inputs.push_back({append(flat, {.op = &kInput, .outputs = program.node(input).outputs})});
    flat.outputs = inlineInto(flat, program, inputs, "");
    return flat;
}

/// Graphs in attributes count as equal only if they are one object.
bool isSameAttr(const Attr& a, const Attr& b) {
    const auto *quant = std::get_if<QuantPtr>(&a.value), *other = std::get_if<QuantPtr>(&b.value);
    return a.name == b.name && (quant && other && *quant && *other ? **quant == **other : a.value == b.value);
}

} // namespace

EarlierRun::EarlierRun(const Graph& program, std::vector<Tensors> samples, int64_t bytes, const Job& job)
    : m_flat(flattened(program)), m_samples(std::move(samples)), m_kept(m_flat.nodes.size()) {
    const Executable executable(m_flat);
    for (auto node = m_flat.nodes.rbegin(); node != m_flat.nodes.rend(); ++node) {
        const bool isNeverHeld = tosa::sumsCodes(*node) || executable.isOptionalPad(node->id);
        if (isNeverHeld || node->is(kConstant) || node->outputs.size() != 1) continue;
        const int64_t size = node->type().byteCount() * std::ssize(m_samples);
        if (size > bytes) continue;
        bytes -= size;
        m_kept[node->id].resize(m_samples.size());
    }
    for (size_t sample = 0; sample < m_samples.size(); ++sample) {
        const auto keep = [&](const Node& node, const Tensors& results, int) {
            if (!m_kept[node.id].empty()) m_kept[node.id][sample] = results.front();
        };
        Interpreter(executable, m_samples[sample], keep, job, Watching::Layers).finish();
    }
}

/// For each node, the earlier one that is sure to give the same results. Names only say where to look.
std::vector<NodeId> EarlierRun::twinsOf(const Graph& flat, const std::vector<Tensors>& samples) const {
    std::vector<NodeId> twins(flat.nodes.size(), kNoTwin);
    if (samples.size() != m_samples.size() || flat.inputs.size() != m_flat.inputs.size()) return twins;
    for (size_t i = 0; i < flat.inputs.size(); ++i)
        if (std::ranges::equal(samples, m_samples, [=](const Tensors& a, const Tensors& b) { return a[i] == b[i]; }))
            twins[flat.inputs[i]] = m_flat.inputs[i];

    FlatMap<std::string_view, const Node*> earlier;
    for (const Node& node : m_flat.nodes) earlier.emplace(node.name, &node);
    const auto isSameOperand = [&](Value now, Value before) {
        if (!now || !before) return !now && !before;
        const Node &producer = flat.producer(now), &other = m_flat.producer(before);
        if (producer.is(kConstant) && other.is(kConstant))
            return producer.attrs.tensor("value") == other.attrs.tensor("value");
        return Value{twins[now.node], now.index} == before;
    };
    for (const Node& node : flat.nodes) {
        const auto found = earlier.find(node.name);
        if (node.is(kInput) || node.is(kConstant) || found == earlier.end()) continue;
        const Node& twin = *found->second;
        if (node.op == twin.op && node.outputs == twin.outputs &&
            std::ranges::equal(node.inputs, twin.inputs, isSameOperand) &&
            std::ranges::equal(node.attrs, twin.attrs, isSameAttr))
            twins[node.id] = twin.id;
    }
    return twins;
}

EarlierRun::Rerun EarlierRun::rerun(const Graph& program, const std::vector<Tensors>& samples, const Job& job) const {
    const Graph flat = flattened(program);
    const std::vector<NodeId> twins = twinsOf(flat, samples);
    const auto isKnown = [&](NodeId id) { return twins[id] != kNoTwin && !m_kept[twins[id]].empty(); };
    std::vector<bool> isNeeded(flat.nodes.size());
    for (const Value output : flat.outputs) isNeeded[output.node] = true;
    for (auto node = flat.nodes.rbegin(); node != flat.nodes.rend(); ++node)
        if (isNeeded[node->id] && !isKnown(node->id))
            for (const Value operand : node->inputs)
                if (operand) isNeeded[operand.node] = true;

    // What is left to run takes the known results as further inputs.
    Rerun result;
    Graph rest;
    std::vector<Tensors> given = samples;
    std::vector<NodeId> places(flat.nodes.size());
    const auto moved = [&](Values values) {
        for (Value& value : values)
            if (value) value.node = places[value.node];
        return values;
    };
    for (Node node : flat.nodes) {
        const NodeId id = node.id;
        if (!node.is(kInput) && !isNeeded[id]) continue;
        if (!node.is(kInput) && isKnown(id)) {
            for (size_t i = 0; i < given.size(); ++i) given[i].push_back(m_kept[twins[id]][i]);
            node = {.op = &kInput, .name = node.name, .outputs = {m_kept[twins[id]].front().type()}};
        }
        result.ops += isCompute(node) && !node.is(kBorder) ? 1 : 0;
        node.inputs = moved(node.inputs);
        places[id] = append(rest, std::move(node));
    }
    rest.outputs = moved(flat.outputs);
    const Executable executable(rest);
    for (const Tensors& inputs : given) result.outputs.push_back(run(executable, inputs, nullptr, job));
    return result;
}

} // namespace dg
