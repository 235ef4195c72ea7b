#include "engine/pipeline/recipe_model.h"

#include "engine/ops/edge/edge.h"
#include "engine/pipeline/cut.h"
#include "engine/simulate/carried_state.h"
#include "engine/support/text.h"

#include <cmath>

namespace dg {
namespace {

AudioSettings audioSettingsIn(const Recipe& recipe) {
    AudioSettings settings;
    for (const auto& [key, text] : recipe.audio) {
        if (key != "rate" && key != "hop") rejectUsage("there is no audio setting '{}'; those are rate and hop", key);
        const std::optional<double> number = parseNumber(text);
        if (!number || *number < 1 || *number > 1e9 || *number != std::floor(*number))
            rejectUsage("the audio setting '{}' must be a whole number above 0, found '{}'", key, text);
        (key == "rate" ? settings.rate : settings.hop) = std::llround(*number);
    }
    return settings;
}

/// The input becomes a buffer that starts at zero.
void feedBack(const std::string& entry, Model& model) {
    Graph graph = *model.graph;
    const size_t equals = entry.find('=');
    const std::string from = entry.substr(0, equals), to = equals == std::string::npos ? "" : entry.substr(equals + 1);
    const auto input = std::ranges::find(graph.inputs, to, [&](NodeId id) { return graph.node(id).name; });
    size_t output = 0;
    while (output < graph.outputs.size() && from != fmt::format("output_{}", output)) ++output;
    if (input == graph.inputs.end() || output == graph.outputs.size())
        rejectUsage("--feed-back takes OUTPUT=INPUT, as in output_1=h, found '{}'. The model has {}, and the inputs {}",
                    entry, counted(graph.outputs.size(), "output"),
                    join(graph.inputs, ", ", [&](NodeId id) { return graph.node(id).name; }));
    Node& state = graph.nodes[*input];
    const Type type = state.type();
    if (graph.type(graph.outputs[output]) != type)
        rejectUsage("{} is {}, so it cannot be fed back to {}, which is {}", from,
                    typeLabel(graph.type(graph.outputs[output])), to, typeLabel(type));
    const auto storesIt = [&](const Node& node) { return node.is(edge::kStore) && node.input(0) == state.output(); };
    if (std::ranges::any_of(graph.nodes, storesIt))
        rejectUsage("the model writes to {} itself. With --sequence, that is carried over", to);

    if (!model.exampleInputs.empty())
        model.exampleInputs.erase(model.exampleInputs.begin() + (input - graph.inputs.begin()));
    std::erase_if(model.signature, [&](const ModelArgument& argument) { return argument.name == to; });
    std::erase(model.dynamicInputs, to);
    model.state.push_back({to, type});
    graph.inputs.erase(input);
    state.op = &edge::kState;
    state.attrs = {{"value", Tensor(type)}};

    Builder builder(graph.origins);
    for (const Node& node : graph.nodes) builder.append(node);
    builder.setOrigins(state.origins);
    builder.add(edge::kStore, {state.output(), graph.outputs[output]});
    model.graph = share(builder.finish(graph.outputs));
}

void carryWrittenInputs(Model& model) {
    Graph graph = *model.graph;
    std::vector<Node*> stores;
    for (Node& node : graph.nodes)
        if (node.is(edge::kStore) && graph.producer(node.input(0)).is(kInput)) stores.push_back(&node);
    // Otherwise no sample but the first would be read.
    if (stores.empty() || stores.size() == graph.inputs.size()) return;
    for (Node* store : stores) {
        store->attrs.set("carried", true);
        model.warnings.push_back(
            {Warning::Kind::Model,
             fmt::format("The model writes to its input '{}', so that is state: only the first sample's is read.",
                         graph.producer(store->input(0)).name)});
    }
    model.graph = share(std::move(graph));
}

} // namespace

ModelPtr modelFor(const Module& module, const Recipe& recipe) {
    ModelPtr model = module.model(recipe.method, recipe.shapes);
    if (recipe.isSequence || !recipe.feedback.empty() || !recipe.audio.empty()) {
        const AudioSettings audio = audioSettingsIn(recipe);
        const std::string key =
            fmt::format("calls {} {} {}\n{}", recipe.isSequence, audio.rate, audio.hop, join(recipe.feedback, "\n"));
        model = module.derived(model, key, [&] {
            Model called = *model;
            called.audio = audio;
            for (const std::string& entry : recipe.feedback) feedBack(entry, called);
            if (recipe.isSequence) carryWrittenInputs(called);
            return called;
        });
    }
    if (recipe.startAt.empty() && recipe.stopAt.empty()) return model;
    const std::string key = fmt::format("cut\n{}\n\n{}", join(recipe.startAt, "\n"), join(recipe.stopAt, "\n"));
    return module.derived(model, key, [&] { return cutOut(model, recipe.startAt, recipe.stopAt); });
}

bool takesConsecutiveCalls(const Model& model) {
    return hasState(*model.graph) || (model.frontEnd && model.frontEnd->hasState);
}

} // namespace dg
