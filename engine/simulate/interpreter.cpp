#include "engine/simulate/interpreter.h"

#include "engine/ops/edge/edge.h"
#include "engine/ops/registry.h"
#include "engine/ops/tflite/tflite.h"
#include "engine/ops/tosa/tosa.h"

#include <algorithm>

namespace dg {
namespace {

Executable::Runs runsWith(const NodeMemo* memo) { return memo ? Executable::Runs::Many : Executable::Runs::One; }

/// A composite op's decomposition.
struct Expansion {
    Graph graph;
    Executable::Runs runs;
    Executable executable{graph, runs};
};

/// The node that an opaque one stands for, now that its operands' shapes are known.
Node boundTo(const Tensors& inputs, const Node& opaque) {
    Node node{.op = findOp(opaque.attrs.text("runs_as"))};
    if (!node.op) reject("there is no op '{}'", opaque.attrs.text("runs_as"));
    for (const Schema::Setting& setting : node.op->schema.settings)
        if (const AttrValue* value = opaque.attrs.find(setting.name)) node.attrs.set(setting.name, *value);
    Operands operands{node.attrs, {}};
    for (const Tensor& input : inputs) operands.types.push_back(input ? &input.type() : nullptr);
    if (!node.op->has(SizedByData)) node.outputs = inferTypes(*node.op, operands);
    return node;
}

Tensors evaluate(const Node& node, const Tensors& inputs, bool wantsAllResults, NodeMemo* memo) {
    if (node.is(kOpaque)) {
        Tensors results = evaluate(boundTo(inputs, node), inputs, wantsAllResults, nullptr);
        if (results.size() < node.outputs.size()) reject("it has more results than expected");
        return results;
    }
    if (node.is(edge::kCond))
        return run(*node.attrs.graph(inputs[0].to(DType::Bool).ints().front() ? "then" : "else"),
                   {inputs.begin() + 1, inputs.end()});
    if (node.op->eval) return node.op->eval({node.attrs, inputs, node.outputs, wantsAllResults, memo});
    const auto expansion = remembered(memo, [&] {
        Operands operands{node.attrs, {}};
        for (const Tensor& input : inputs) operands.types.push_back(input ? &input.type() : nullptr);
        return Expansion{expand(*node.op, operands), runsWith(memo)};
    });
    Tensors present = inputs;
    std::erase_if(present, [](const Tensor& input) { return !input; });
    return run(expansion->executable, present);
}

const Node* obstacleIn(const Node& node) {
    if (node.is(kOpaque)) return node.attrs.has("runs_as") ? nullptr : &node;
    for (const Attr& attr : node.attrs)
        if (const auto* inner = std::get_if<GraphPtr>(&attr.value))
            if (const Node* found = firstOpaque(**inner)) return found;
    return nullptr;
}

/// State depends on all that its next value does, and anything may depend on an unknown effect.
std::vector<const Node*> obstaclesIn(const Graph& graph) {
    const auto effect =
        std::ranges::find_if(graph.nodes, [](const Node& node) { return node.attrs.has("has_effect"); });
    std::vector<const Node*> obstacles(graph.nodes.size(), effect == graph.nodes.end() ? nullptr : &*effect);
    for (bool spreads = true; std::exchange(spreads, false);) {
        for (const Node& node : graph.nodes) {
            const Node*& own = obstacles[node.id];
            if (!own) own = obstacleIn(node);
            for (const Value input : node.inputs)
                if (input && !own) own = obstacles[input.node];
            const bool blocksState = own && node.is(edge::kStore) && graph.producer(node.input(0)).is(edge::kState);
            if (blocksState && !std::exchange(obstacles[node.input(0).node], own)) spreads = true;
        }
    }
    return obstacles;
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

std::string obstacleText(const Node& opaque) {
    return fmt::format(
        "{} ({}) cannot be {}: {}. Leave it out with --stop-at or --start-at, or replace it in the model", opaque.name,
        opaque.opName(), opaque.attrs.has("runs_as") ? "compiled" : "run", opaque.attrs.text("why"));
}

void requireRunnable(const Graph& graph) {
    if (const Node* node = firstOpaque(graph)) reject("{}", obstacleText(*node));
}

Tensors evaluate(const Node& node, const Tensors& inputs) {
    return evaluate(node, inputs, /*wantsAllResults=*/true, nullptr);
}

Executable::Executable(const Graph& graph, Runs runs, Obstacles obstacles)
    : m_graph(graph), m_uses(graph),
      m_memos(runs == Runs::Many ? std::make_unique<NodeMemo[]>(graph.nodes.size()) : nullptr) {
    if (obstacles == Obstacles::Refuse) requireRunnable(graph);
    else if (firstOpaque(graph)) m_obstacles = obstaclesIn(graph);
    for (const Node& node : graph.nodes) {
        m_constants.push_back(node.is(kConstant) ? &node.attrs.tensor("value") : nullptr);
        const Node* user = node.is(tfl::kPad) && !node.sourceTensor ? m_uses.onlyUser(node.output()) : nullptr;
        m_isOptionalPad.push_back(user && tfl::padsWindowsOf(node, *user));
    }
}

Interpreter::Interpreter(const Executable& executable, const Tensors& inputs, Watcher watcher, Job job,
                         Watching watching)
    : m_executable(executable), m_graph(executable.graph()), m_uses(executable.uses()), m_watcher(std::move(watcher)),
      m_job(std::move(job)), m_watching(watching), m_results(m_graph.nodes.size()) {
    checkInputs(m_graph, inputs);
    for (size_t i = 0; i < inputs.size(); ++i)
        m_results[m_graph.inputs[i]] = {inputs[i].retyped(m_graph.node(m_graph.inputs[i]).type())};
}

/// A constant is a result only if it was watched.
Tensor Interpreter::valueOf(Value value) const {
    const Tensors& results = m_results[value.node];
    return results.empty() ? *m_executable.constantOf(value.node) : results[value.index];
}

Tensors Interpreter::takeOperands(const Node& node) {
    Tensors operands;
    operands.reserve(node.inputs.size());
    for (const Value input : node.inputs) operands.push_back(input ? valueOf(input) : Tensor());
    for (const Value input : node.inputs)
        if (input && !m_results[input.node].empty() && m_uses.of(input).back() == node.id)
            m_results[input.node][input.index] = {};
    return operands;
}

bool Interpreter::stepInDelegate(const Node& node) {
    if (!m_delegate) {
        NodeMemo* memo = m_executable.memoOf(node);
        m_delegateBody = remembered(memo, [&] { return Executable(*node.attrs.graph("body"), runsWith(memo)); });
        m_delegate = std::make_unique<Interpreter>(*m_delegateBody, takeOperands(node), m_watcher, m_job, m_watching);
        m_delegate->m_partition = static_cast<int>(node.attrs.integer("partition"));
    }
    if (m_delegate->step()) return true;
    Tensors& results = m_results[node.id] = m_delegate->finish();
    for (size_t i = 0; i < results.size(); ++i) results[i] = results[i].retyped(node.outputs[i]);
    m_delegate.reset();
    return false;
}

bool Interpreter::isLeftToItsUser(NodeId pad) const {
    return m_watching == Watching::Layers && m_executable.isOptionalPad(pad);
}

Tensors Interpreter::resultsOf(const Node& node, const Tensors& operands) const {
    NodeMemo* memo = m_executable.memoOf(node);
    if (node.is(tfl::kDepthwiseConv) && isLeftToItsUser(node.inputs[0].node))
        return {tfl::convolvedWithPadding({node.attrs, operands, node.outputs, /*wantsAllResults=*/true, memo},
                                          m_graph.producer(node.inputs[0]))};
    const bool wantsAll = std::ranges::any_of(
        node.results(), [&](Value result) { return result.index > 0 && !m_uses.of(result).empty(); });
    return evaluate(node, operands, wantsAll, memo);
}

bool Interpreter::step() {
    if (m_next == std::ssize(m_graph.nodes)) return false;
    if (!m_watcher && m_executable.constantOf(m_next)) {
        ++m_next;
        return true;
    }
    m_job.checkCancelled();
    const Node& node = m_graph.node(m_next);
    if (m_executable.obstacleTo(node.id)) {
        takeOperands(node);
        m_results[m_next++] = Tensors(std::max<size_t>(node.outputs.size(), 1));
        return true;
    }
    if (node.is(kDelegate) && stepInDelegate(node)) return true;
    ++m_next;

    Tensors& results = m_results[node.id];
    if (results.empty() && !node.is(kDelegate)) {
        Tensors operands = takeOperands(node);
        if (isLeftToItsUser(node.id)) {
            results = std::move(operands);
            return true;
        }
        const bool fuses = m_watching == Watching::Layers && tosa::sumsCodes(node);
        if (const Node* user = fuses ? m_uses.onlyUser(node.output()) : nullptr;
            user && user->is(tosa::kRescale) && !user->attrs.flag("output_unsigned")) {
            m_results[user->id] = {within(
                node.name, [&] { return tosa::sumsRescaled(node, operands, *user, m_executable.memoOf(node)); })};
            return true;
        }
        results = within(node.name, [&] { return resultsOf(node, operands); });
    }
    if (m_watcher) m_watcher(node, results, m_partition);
    return true;
}

Tensors Interpreter::finish() {
    while (step()) {}
    Tensors outputs;
    for (const Value output : m_graph.outputs) outputs.push_back(valueOf(output));
    return outputs;
}

Tensors run(const Executable& executable, const Tensors& inputs, const Watcher& watcher, const Job& job) {
    return Interpreter(executable, inputs, watcher, job, watcher ? Watching::AllNodes : Watching::Layers).finish();
}

Tensors run(const Graph& graph, const Tensors& inputs, const Watcher& watcher, const Job& job) {
    return run(Executable(graph, Executable::Runs::One), inputs, watcher, job);
}

} // namespace dg
