#include "engine/search/edits.h"

#include "engine/partition/pins.h"
#include "engine/support/text.h"
#include "engine/targets/edges.h"
#include "engine/tune/auto_cure.h"
#include "engine/tune/remedy_offers.h"
#include "engine/tune/sensitivity.h"

namespace dg {
namespace {

using Kind = RecipeEdit::Kind;

void addRemedies(const Compilation& compilation, std::vector<RecipeEdit>& edits, const Job& job) {
    const auto add = [&](Kind kind, const std::string& name, std::string text) {
        edits.push_back({kind, std::move(text), &Recipe::remedies, {name}});
    };
    for (const Remedy& remedy : compilation.flow.remedies) {
        const std::string& name = remedy.pass.name;
        if (compilation.recipe.chooses(name)) continue;
        if (name == kChannelsLastInput) add(Kind::Layout, name, "Take images channels-last from the firmware");
        if (name == kChannelsLastOutput) add(Kind::Layout, name, "Give images channels-last to the firmware");
        if (name == kIntegerIo && !compilation.flow.quantizationSettings.integerIo)
            add(Kind::IntegerIo, name, "Take and give integer codes, in place of floats");
        if (!remedy.isAtEdges() && (remedy.adjust || rewritesAnything(compilation, remedy.pass, job)))
            add(Kind::Remedy, name, fmt::format("Move ops to the NPU with the remedy {}", name));
    }
}

void addOptions(const Compilation& compilation, std::vector<RecipeEdit>& edits) {
    const std::tuple<Kind, const char*, const char*, const char*> known[] = {
        {Kind::Remedy, "cpu_kernels", "cortex-m", "Run the CPU's ops in int8, with CMSIS-NN"},
        {Kind::Precision, "activations", "int16", "Use 16-bit activations throughout"},
        {Kind::Precision, "activations", "int8", "Use 8-bit activations throughout"},
        {Kind::Precision, "weight_bits", "4", "Use 4-bit weights throughout"}};
    for (const auto& [kind, key, value, text] : known) {
        const auto option = std::ranges::find(compilation.target.options, key, &OptionDef::key);
        if (option == compilation.target.options.end() || compilation.recipe.options.contains(key)) continue;
        const bool applies = kind == Kind::Precision ? compilation.step(StepKind::Annotate) != nullptr
                                                     : placementOf(compilation.partitioning()).cpuOps > 0;
        if (applies && option->fallback() != value && std::ranges::count(option->choices, value) > 0)
            edits.push_back({.kind = kind, .text = text, .options = {{key, value}}});
    }
}

void addModelCures(const Compilation& compilation, std::vector<RecipeEdit>& edits) {
    if (!isCurable(compilation) || std::ranges::any_of(compilation.recipe.cures, curesWholeModel)) return;
    edits.push_back({Kind::ModelCure, "Cure the whole model", &Recipe::cures, {kAutoCure}});
    // The other steps cost no time.
    for (const ModelCure cure : {ModelCure::IntegerNorms, ModelCure::EqualizeChannels})
        edits.push_back({Kind::SkippedCure,
                         fmt::format("Leave out the cure's step {}", nameOf(cure)),
                         &Recipe::skippedPasses,
                         {nameOf(cure)}});
}

std::string labelOf(const Graph& graph, const Node& node) {
    const std::string module = node.origins.empty() ? "" : graph.origin(node.origins.front()).module;
    return module.empty() ? node.name : fmt::format("{} ({})", node.name, module);
}

OriginId originOf(const Node& node) { return node.origins.empty() ? -1 : node.origins.front(); }

void addPrecisions(const State& annotated, const QuantScheme& scheme, const Recipe& users,
                   std::vector<RecipeEdit>& edits) {
    const Graph& graph = *annotated.graph;
    const Annotations& annotations = *annotated.annotations;
    const Cures cured = curesFor(graph, RecipeCures(users.cures).ofLayers);
    const Uses uses(graph);
    std::set<int> widened;
    for (const Node* layer : layersOf(annotated)) {
        const auto matches = [&](const std::string& pin) { return pinMatches(pin, graph, *layer); };
        if (cured.contains(layer->id) || std::ranges::any_of(users.forced, matches)) continue;
        const auto add = [&](Kind kind, const char* text, std::vector<std::string> entries) {
            edits.push_back({kind,
                             fmt::format(fmt::runtime(text), labelOf(graph, *layer)),
                             &Recipe::cures,
                             std::move(entries),
                             {},
                             originOf(*layer)});
        };
        const Annotations::Plan& plan = annotations.plans[layer->id];
        const ScaleGroup& group = annotations.groups[plan.layerGroup];
        if (scheme.wideActivations && !group.fixed && group.quant->dtype == DType::I8 &&
            widened.insert(plan.layerGroup).second)
            add(Kind::Int16, layer->is(kInput) ? "Take the input {} in 16 bits" : "Give {} a 16-bit result",
                {layer->name + "=int16"});
        if (scheme.narrowWeights && scheme.narrowWeights != scheme.weights && plan.pattern.role == Role::Weighted)
            add(Kind::Int4, "Give {} 4-bit weights", {layer->name + "=int4"});
        // A float cure would override the user's cure of a reader.
        const std::vector<std::string> entries = curesToFloat(annotated, uses, *layer);
        const auto isUsers = [&](const std::string& entry) {
            return cured.contains(graph.find(CureEntry(entry).pin)->id);
        };
        if (std::ranges::any_of(entries, isUsers)) continue;
        add(Kind::Float, "Leave {} and its readers in float", entries);
    }
}

/// Only a small partition can cost more to call than it saves.
void addDrops(const Partitioning& partitioning, std::vector<RecipeEdit>& edits) {
    constexpr size_t kMostDrops = 24;
    const Graph& graph = partitioning.graph();
    std::multimap<int64_t, const Node*> bySize;
    for (const std::vector<NodeId>& members : partitioning.partitions) {
        const auto isOp = [&](NodeId id) { return isCompute(graph.node(id)); };
        const auto isForced = [&](NodeId id) { return partitioning.forced.contains(id); };
        const auto first = std::ranges::find_if(members, isOp);
        if (first == members.end() || std::ranges::any_of(members, isForced)) continue;
        int64_t macs = 0;
        for (const NodeId id : members) macs += workOf(graph, graph.node(id)).macs;
        bySize.emplace(macs, &graph.node(*first));
    }
    for (size_t count = 0; const auto& [macs, op] : bySize)
        if (bySize.size() > 1 && count++ < kMostDrops)
            edits.push_back({Kind::Drop,
                             fmt::format("Run the partition of {} on the CPU", labelOf(graph, *op)),
                             &Recipe::dropped,
                             {op->name},
                             {},
                             originOf(*op)});
}

} // namespace

void RecipeEdit::applyTo(Recipe& recipe) const {
    for (const std::string& entry : entries)
        if (std::ranges::count(recipe.*list, entry) == 0) (recipe.*list).push_back(entry);
    for (const auto& [key, value] : options) recipe.options[key] = value;
}

std::vector<RecipeEdit> editsOfModel(const Compilation& compilation, const Job& job) {
    std::vector<RecipeEdit> edits;
    addRemedies(compilation, edits, job);
    addOptions(compilation, edits);
    addModelCures(compilation, edits);
    return edits;
}

std::vector<RecipeEdit> editsOfLayers(const Compilation& compilation, const Recipe& users) {
    std::vector<RecipeEdit> edits;
    if (const Step* step = compilation.step(StepKind::Annotate))
        addPrecisions(step->state, *compilation.flow.quantization, users, edits);
    addDrops(compilation.partitioning(), edits);
    return edits;
}

Edits toggled(Edits edits, EditId edit) {
    if (edits.erase(edit) == 0) edits.insert(edit);
    return edits;
}

EditId EditCatalogue::idOf(RecipeEdit edit) {
    // A layer's readers differ from one foundation to another.
    const auto [found, isNew] = m_ids.try_emplace(edit.text + "\n" + join(edit.entries, "\n"), m_edits.size());
    if (isNew) m_edits.push_back(std::move(edit));
    return found->second;
}

Edits EditCatalogue::foundationOf(Edits edits) const {
    std::erase_if(edits, [&](EditId id) { return m_edits[id].isLocal(); });
    return edits;
}

bool EditCatalogue::holds(const Edits& edits, RecipeEdit::Kind kind) const {
    return std::ranges::any_of(edits, [&](EditId id) { return m_edits[id].kind == kind; });
}

std::string EditCatalogue::summaryOf(const Edits& edits) const {
    std::map<Kind, std::vector<const RecipeEdit*>> byKind;
    for (const EditId id : edits) byKind[m_edits[id].kind].push_back(&m_edits[id]);
    return join(byKind, ", ", [](const auto& each) -> std::string {
        const size_t count = each.second.size();
        const RecipeEdit& first = *each.second.front();
        switch (each.first) {
        case Kind::Remedy: return count == 1 ? "1 remedy" : fmt::format("{} remedies", count);
        case Kind::Precision:
            return first.options.contains("weight_bits") ? "4-bit weights" : "all " + first.options.begin()->second;
        case Kind::ModelCure: return "cured";
        case Kind::SkippedCure: return "less " + counted(count, "step");
        case Kind::IntegerIo: return "integer edges";
        case Kind::Layout: return "channels-last";
        case Kind::Drop: return counted(count, "partition") + " dropped";
        case Kind::Int16: return fmt::format("{} in 16 bits", count);
        case Kind::Int4: return fmt::format("{} in 4 bits", count);
        default: return fmt::format("{} in float", count);
        }
    });
}

std::vector<EditId> EditCatalogue::inOrder(const Edits& edits) const {
    std::vector<EditId> ids(edits.begin(), edits.end());
    std::ranges::stable_sort(ids, {}, [&](EditId id) { return m_edits[id].kind; });
    return ids;
}

} // namespace dg
