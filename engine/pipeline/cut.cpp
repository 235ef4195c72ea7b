#include "engine/pipeline/cut.h"

#include "engine/ops/edge/edge.h"
#include "engine/partition/pins.h"
#include "engine/simulate/carried_state.h"
#include "engine/support/text.h"

#include <set>

namespace dg {
namespace {

/// One for each node.
using Marks = std::vector<bool>;

Marks matching(const Graph& graph, const std::vector<std::string>& pins, const char* flag) {
    Marks matched(graph.nodes.size());
    for (const std::string& pin : pins) {
        bool matchesAny = false;
        for (const Node& node : graph.nodes)
            if (!node.is(edge::kStore) && !node.is(edge::kState) && pinMatches(pin, graph, node))
                matchesAny = matched[node.id] = true;
        if (!matchesAny) rejectUsage("{} {} matches no op. 'inspect --graph' lists their names", flag, pin);
    }
    return matched;
}

/// With all that depends on them: in the same call or, through state, in a later one.
Marks withDependents(const Graph& graph, Marks marks) {
    for (bool spreads = true; std::exchange(spreads, false);) {
        for (const Node& node : graph.nodes) {
            for (const Value input : node.inputs)
                if (input && marks[input.node]) marks[node.id] = true;
            if (marks[node.id] && edge::storesState(graph, node) && !marks[node.input(0).node])
                spreads = marks[node.input(0).node] = true;
        }
    }
    return marks;
}

/// All that these values need, with the stores of the state among it. It does not go past what `isGiven`.
Marks neededFor(const Graph& graph, const Values& values, const Marks& isGiven) {
    Marks needed(graph.nodes.size());
    for (const Value value : values) needed[value.node] = !isGiven[value.node];
    for (bool spreads = true; std::exchange(spreads, false);) {
        for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node)
            for (const Value input : node->inputs)
                if (input && needed[node->id] && !isGiven[input.node]) needed[input.node] = true;
        for (const Node& node : graph.nodes)
            if (node.is(edge::kStore) && needed[node.input(0).node] && !needed[node.id])
                spreads = needed[node.id] = true;
    }
    return needed;
}

/// The results that leave these ops, in order.
Values resultsOf(const Graph& graph, const Marks& ops) {
    const Uses uses(graph);
    // An op between two of a module's, such as one of a function that it calls, is inside it.
    Marks leadsBack(graph.nodes.size());
    for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node)
        for (const Value input : node->inputs)
            if (input && (ops[node->id] || leadsBack[node->id])) leadsBack[input.node] = true;
    const auto leaves = [&](NodeId user) {
        return user == Uses::kReturned || (!ops[user] && !leadsBack[user] && !graph.node(user).is(edge::kStore));
    };
    Values results;
    for (const Node& node : graph.nodes)
        for (const Value result : node.results())
            if (ops[node.id] &&
                (std::ranges::any_of(uses.of(result), leaves) || (!leadsBack[node.id] && !uses.of(result).empty())))
                results.push_back(result);
    return results;
}

/// What comes before these ops and depends on the inputs. State that they do not change is a part of it.
Marks frontEndOf(const Graph& graph, const Marks& first) {
    Marks inputs(graph.nodes.size());
    for (const NodeId input : graph.inputs) inputs[input] = true;
    const Marks varies = withDependents(graph, inputs), isInside = withDependents(graph, first);
    Values read;
    for (const Node& node : graph.nodes)
        for (const Value input : node.inputs)
            if (first[node.id] && input && varies[input.node] && !isInside[input.node]) read.push_back(input);
    if (read.empty())
        rejectUsage("--start-at cuts nothing off: those ops read only constants, or what depends on their own results "
                    "through state");
    Marks front = neededFor(graph, read, Marks(graph.nodes.size()));
    for (size_t id = 0; id < front.size(); ++id) front[id] = front[id] && varies[id];
    return front;
}

/// The nodes that are `kept`, after an input for each of `given`.
Graph subgraph(const Graph& graph, const Marks& kept, const Values& given, const Values& outputs) {
    Builder builder(graph.origins);
    std::map<Value, Value> moved;
    for (const Value value : given) {
        const Node& source = graph.producer(value);
        const std::string name =
            source.outputs.size() == 1 ? source.name : fmt::format("{}_{}", source.name, value.index);
        Node input{.op = &kInput, .name = name, .outputs = {graph.type(value)}, .origins = source.origins};
        if (value.index == 0) input.sourceTensor = source.sourceTensor;
        moved[value] = builder.append(std::move(input)).output();
    }
    const auto movedAll = [&](Values values) {
        for (Value& value : values)
            if (value) value = moved.at(value);
        return values;
    };
    for (const Node& node : graph.nodes) {
        if (!kept[node.id] || node.is(kInput)) continue;
        const NodeId copy = builder.copy(node, movedAll(node.inputs)).id;
        for (const Value result : node.results()) moved[result] = {copy, result.index};
    }
    return builder.finish(movedAll(outputs));
}

/// What the kept nodes and the outputs take from outside, in order.
Values inputsOf(const Graph& graph, const Marks& kept, const Values& outputs) {
    std::set<Value> inputs;
    const auto add = [&](const Values& values) {
        for (const Value value : values)
            if (value && (!kept[value.node] || graph.producer(value).is(kInput))) inputs.insert(value);
    };
    for (const Node& node : graph.nodes)
        if (kept[node.id]) add(node.inputs);
    add(outputs);
    return {inputs.begin(), inputs.end()};
}

FrontEnd frontEndRunning(const ModelPtr& whole, const GraphPtr& graph) {
    const auto start = [graph]() -> FrontEnd::Call {
        const auto executable =
            std::make_shared<const Executable>(*graph, Executable::Runs::Many, Executable::Obstacles::Around);
        return [graph, executable, state = std::make_shared<CarriedState>(*graph)](const Tensors& inputs) {
            return state->run(*executable, inputs, {});
        };
    };
    return {whole, hasState(*graph), start};
}

void addFrontEnd(Model& part, const ModelPtr& whole, const Values& inputs) {
    const Graph& graph = *whole->graph;
    Values own;
    for (const NodeId input : graph.inputs) own.push_back({input});
    if (inputs == own) return;

    part.signature.clear();
    for (const NodeId input : part.graph->inputs) part.signature.push_back({part.graph->node(input).name});
    part.exampleInputs.clear();
    part.dynamicInputs.clear();
    const GraphPtr front = share(subgraph(graph, neededFor(graph, inputs, Marks(graph.nodes.size())), own, inputs));
    const Executable executable(*front, Executable::Runs::One, Executable::Obstacles::Around);
    for (const Value output : front->outputs) {
        const Node* obstacle = executable.obstacleTo(output.node);
        if (!obstacle) continue;
        part.warnings.push_back(
            {Warning::Kind::Model,
             fmt::format("{} ({}) cannot be run, so samples must be given for the inputs after the cut: {}.",
                         obstacle->name, obstacle->opName(),
                         join(part.signature, ", ", [](const ModelArgument& input) { return input.name; }))});
        return;
    }
    part.frontEnd = frontEndRunning(whole, front);
    if (!whole->exampleInputs.empty()) part.exampleInputs = part.frontEnd->start()(whole->exampleInputs);
}

} // namespace

Model cutOut(const ModelPtr& whole, const std::vector<std::string>& startAt, const std::vector<std::string>& stopAt) {
    const Graph& graph = *whole->graph;
    const Values outputs = stopAt.empty() ? graph.outputs : resultsOf(graph, matching(graph, stopAt, "--stop-at"));
    const Marks first = matching(graph, startAt, "--start-at");
    const Marks kept = neededFor(graph, outputs, startAt.empty() ? first : frontEndOf(graph, first));
    const auto isKeptFirst = [&](const Node& node) { return first[node.id] && kept[node.id]; };
    if (!startAt.empty() && std::ranges::none_of(graph.nodes, isKeptFirst))
        rejectUsage("--start-at does not come before --stop-at");
    const Values inputs = inputsOf(graph, kept, outputs);
    for (const Values* border : {&inputs, &outputs})
        for (const Value value : *border)
            if (const Type& type = graph.type(value);
                (!isKnown(type.shape) && border == &inputs) || type.dtype == DType::Other)
                rejectUsage("the model cannot be cut at {}, which gives {}", graph.producer(value).name,
                            typeLabel(type));

    Model part = *whole;
    part.graph = share(subgraph(graph, kept, inputs, outputs));
    std::erase_if(part.state, [&](const StateBuffer& buffer) {
        return std::ranges::none_of(part.graph->nodes, [&](const Node& node) {
            return node.is(edge::kState) && !node.origins.empty() &&
                   (graph.origin(node.origins.front()).module == buffer.name || node.name == buffer.name);
        });
    });
    addFrontEnd(part, whole, inputs);
    return part;
}

} // namespace dg
