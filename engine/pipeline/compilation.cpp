#include "engine/pipeline/compilation.h"

#include "engine/pipeline/cures.h"
#include "engine/pipeline/stages.h"
#include "engine/simulate/interpreter.h"
#include "engine/support/text.h"

#include <algorithm>
#include <chrono>
#include <set>

namespace dg {
namespace {

using Clock = std::chrono::steady_clock;

double secondsSince(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

std::vector<std::string> optionalNames(const std::vector<Stage>& stages) {
    std::vector<std::string> names;
    for (const Stage& stage : stages)
        if (stage.step.optional && std::ranges::count(names, stage.step.name) == 0) names.push_back(stage.step.name);
    return names;
}

void checkRecipe(const Recipe& recipe, const std::vector<Stage>& stages) {
    const Preprocessing checked(recipe.images);
    for (const std::string& cure : recipe.cures) const CureEntry parsed(cure);
    const auto optional = optionalNames(stages);
    for (const std::string& name : recipe.skippedPasses)
        if (std::ranges::count(optional, name) == 0)
            rejectUsage("'{}' is not a pass that can be skipped; those are {}", name, join(optional, ", "));
}

bool offers(const Flow& flow, const std::string& name) {
    return name == "all" ||
           std::ranges::any_of(flow.remedies, [&](const Remedy& remedy) { return remedy.pass.name == name; });
}

void addRemedies(Flow& flow, const Recipe& recipe) {
    for (const std::string& name : recipe.remedies)
        if (!offers(flow, name))
            rejectUsage("there is no remedy '{}' for this target; it has {}", name,
                        flow.remedies.empty() ? "none" : join(flow.remedies, ", ", [](const Remedy& remedy) {
                            return remedy.pass.name;
                        }));
    for (const Remedy& remedy : flow.remedies) {
        if (!recipe.chooses(remedy.pass.name)) continue;
        flow.prepare.push_back(required(remedy.pass));
        if (remedy.adjust) remedy.adjust(flow);
    }
}

void verifyChange(const Graph& graph, const Graph& before) {
    verify(graph);
    std::set<GraphPtr> verified;
    for (const Node& node : before.nodes)
        if (node.is(kDelegate)) verified.insert(node.attrs.graph("body"));
    for (const Node& node : graph.nodes)
        if (node.is(kDelegate) && !verified.contains(node.attrs.graph("body"))) verify(*node.attrs.graph("body"));
}

StepPtr runStage(const Stage& stage, const State& before, const Job& job) {
    const auto start = Clock::now();
    Step step = stage.step;
    step.state = before;
    if (!step.skipped) stage.run(step, job);
    if (step.state.graph != before.graph) checkOwnWork([&] { verifyChange(*step.state.graph, *before.graph); });
    step.seconds = secondsSince(start);
    return std::make_shared<const Step>(std::move(step));
}

void runStages(Compilation& compilation, const Options& options, const Compilation* previous, const Job& job) {
    std::vector<Stage> stages = stagesOf(compilation, options);
    checkRecipe(compilation.recipe, stages);
    bool reusing = previous && previous->model == compilation.model && previous->target.name == compilation.target.name;
    auto& steps = compilation.steps;
    steps.push_back(reusing ? previous->steps.front() : importStep(*compilation.model));

    for (Stage& stage : stages) {
        Step& step = stage.step;
        step.skipped = step.optional && std::ranges::count(compilation.recipe.skippedPasses, step.name) > 0;
        step.fingerprint += options.fingerprint(step.phase);
        const Step* old =
            reusing && steps.size() < previous->steps.size() ? previous->steps[steps.size()].get() : nullptr;
        reusing = old && old->name == step.name && old->skipped == step.skipped && old->fingerprint == step.fingerprint;
        job.report(phaseTitle(step.phase), static_cast<double>(steps.size()) / static_cast<double>(stages.size()));
        steps.push_back(reusing ? previous->steps[steps.size()]
                                : within(step.name, [&] { return runStage(stage, steps.back()->state, job); }));
    }
}

} // namespace

const Step* Compilation::step(std::string_view name) const {
    const auto found = std::ranges::find_if(steps, [&](const StepPtr& step) { return step->name == name; });
    return found == steps.end() ? nullptr : found->get();
}

const Step& Compilation::upTo(Phase phase) const {
    return **std::prev(std::ranges::find_if(steps, [&](const StepPtr& step) { return step->phase > phase; }));
}

Warnings Compilation::warnings() const {
    Warnings all = result().warnings;
    if (!recipe.cures.empty() && !step("annotate"))
        all.push_back({Warning::Kind::Cure,
                       fmt::format("The cures do nothing: {}.",
                                   flow.quantization ? "the model brings its own scales" : "nothing is quantized")});
    return all;
}

void Compilation::requireRealRanges() const {
    if (result().statistics && result().statistics->samples == 0) requireRunnable(*step("calibrate")->state.graph);
}

std::string phaseTitle(Phase phase) {
    constexpr const char* kTitles[] = {"Import",    "Prepare", "Quantize", "Quantize", "Edge",
                                       "Partition", "Lower",   "Program",  "Export"};
    return kTitles[static_cast<size_t>(phase)];
}

StepPtr importStep(const Model& model) {
    return std::make_shared<const Step>(
        Step{.name = "import",
             .summary = fmt::format("The graph as it is stored in the file ({}).", model.format),
             .outcome = counted(std::ranges::count_if(model.graph->nodes, isCompute), "op"),
             .state = {.graph = model.graph, .warnings = model.warnings}});
}

Recipe retargeted(Recipe recipe, const std::string& name) {
    Compilation plan{.target = findTarget(name)};
    recipe.target = plan.target.name;
    std::erase_if(recipe.options, [&](const auto& option) {
        return !catchRejection([&] { return plan.target.flow(Options(plan.target.options, {option})); });
    });
    const Options options(plan.target.options, recipe.options);
    plan.flow = plan.target.flow(options);
    std::erase_if(recipe.remedies, [&](const std::string& remedy) { return !offers(plan.flow, remedy); });
    const auto optional = optionalNames(stagesOf(plan, options));
    std::erase_if(recipe.skippedPasses,
                  [&](const std::string& pass) { return std::ranges::count(optional, pass) == 0; });
    return recipe;
}

Result<CompilationPtr> compile(const ModelPtr& model, const Recipe& recipe, const CompilationPtr& previous,
                               const Job& job) {
    return attempt([&] { return valueOrThrow(compileFor(findTarget(recipe.target), model, recipe, previous, job)); });
}

Result<CompilationPtr> compileFor(const Target& target, const ModelPtr& model, const Recipe& recipe,
                                  const CompilationPtr& previous, const Job& job) {
    return attempt([&]() -> CompilationPtr {
        const auto start = Clock::now();
        const auto compilation = std::make_shared<Compilation>(Compilation{model, recipe, target});
        const bool sameModel = previous && previous->opened == model && previous->recipe.shapes == recipe.shapes;
        compilation->model = sameModel ? previous->model : resized(model, recipe.shapes);
        compilation->opened = model;
        compilation->calibration = calibrationOf(recipe, model->path);
        const Options options(compilation->target.options, recipe.options);
        if (!model->obstacle.empty()) reject("cannot compile: {}", model->obstacle);
        compilation->options = options.values();
        compilation->flow = compilation->target.flow(options);
        addRemedies(compilation->flow, recipe);
        runStages(*compilation, options, previous.get(), job);
        compilation->seconds = secondsSince(start);
        return compilation;
    });
}

} // namespace dg
