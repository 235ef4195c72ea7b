#include "engine/pipeline/compilation.h"

#include "engine/passes/integer_norms.h"
#include "engine/pipeline/recipe_model.h"
#include "engine/pipeline/stages.h"
#include "engine/simulate/interpreter.h"
#include "engine/support/text.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace dg {
namespace {

std::vector<std::string> optionalNames(const std::vector<Stage>& stages) {
    std::vector<std::string> names;
    for (const Stage& stage : stages)
        if (stage.info.optional && std::ranges::count(names, stage.info.name) == 0) names.push_back(stage.info.name);
    return names;
}

void markSkipped(std::vector<Stage>& stages, const std::vector<std::string>& skippedPasses) {
    const auto optional = optionalNames(stages);
    for (const std::string& name : skippedPasses)
        if (std::ranges::count(optional, name) == 0 && !modelCureNamed(name))
            rejectUsage("'{}' is not a pass that can be skipped; those are {}", name, join(optional, ", "));
    for (Stage& stage : stages)
        stage.info.skipped = stage.info.optional && std::ranges::count(skippedPasses, stage.info.name) > 0;
}

bool offers(const Flow& flow, const std::string& name) {
    return name == "all" ||
           std::ranges::any_of(flow.remedies, [&](const Remedy& remedy) { return remedy.pass.name == name; });
}

void addRemedies(Flow& flow, const Recipe& recipe) {
    const auto nameOf = [](const Remedy& remedy) { return remedy.pass.name; };
    for (const std::string& name : recipe.remedies)
        if (!offers(flow, name))
            rejectUsage("there is no remedy '{}' for this target; it has {}", name,
                        flow.remedies.empty() ? "none" : join(flow.remedies, ", ", nameOf));
    for (const Remedy& remedy : flow.remedies) {
        if (!recipe.chooses(remedy.pass.name)) continue;
        if (!remedy.isAtEdges()) flow.prepare.push_back(required(remedy.pass));
        if (remedy.adjust) remedy.adjust(flow);
    }
}

void addModelCures(Compilation& plan, const CureChoicePtr& choice) {
    const RecipeCures asked(plan.recipe.cures);
    if (!plan.flow.quantization || std::ranges::any_of(plan.model->graph->nodes, isQdq)) return;
    if (asked.isAuto) plan.cureChoice = choice;
    plan.cures = plan.cureChoice ? plan.cureChoice->cures : asked.ofModel;

    Flow& flow = plan.flow;
    if (asked.narrowsWeights() && flow.quantization->narrowWeights) flow.artifact.write = flow.artifact.writeWithInt4;
    if (flow.prepareWithIntegerNorms.empty()) plan.cures.erase(ModelCure::IntegerNorms);
    if (!plan.cures.contains(ModelCure::IntegerNorms)) return;
    // Its step only shows what is left whole, so skipping it must bring the splitting back.
    if (std::ranges::count(plan.recipe.skippedPasses, nameOf(ModelCure::IntegerNorms)) > 0)
        flow.prepare.push_back(passes::integerNorms());
    else flow.prepare = flow.prepareWithIntegerNorms;
}

/// All but the steps.
Compilation planFor(const ModelPtr& model, const Recipe& recipe, const Target& target,
                    const CureChoicePtr& cureChoice) {
    const Options options(target.options, recipe.options);
    if (!model->obstacle.empty()) reject("cannot compile: {}", model->obstacle);
    if (recipe.holdsOut && takesConsecutiveCalls(*model))
        rejectUsage("the samples of a model with state are consecutive calls, so none can be held out. Give "
                    "evaluation samples");
    Compilation plan{.model = model,
                     .recipe = recipe,
                     .target = target,
                     .flow = target.flow(options),
                     .options = options.values(),
                     .calibration = calibrationOf(recipe, model->path)};
    addModelCures(plan, cureChoice);
    addRemedies(plan.flow, recipe);
    // Only to reject settings that cannot be used, even where no image is read.
    const Preprocessing preprocessing(recipe.images);
    return plan;
}

} // namespace

const Step* Compilation::step(StepKind kind) const {
    const auto found = std::ranges::find_if(steps, [&](const StepPtr& step) { return step->kind == kind; });
    return found == steps.end() ? nullptr : found->get();
}

const Step* Compilation::step(std::string_view name) const {
    const auto found = std::ranges::find_if(steps, [&](const StepPtr& step) { return step->name == name; });
    return found == steps.end() ? nullptr : found->get();
}

const Step& Compilation::upTo(Phase phase) const {
    return **std::prev(std::ranges::find_if(steps, [&](const StepPtr& step) { return step->phase > phase; }));
}

Warnings Compilation::warnings() const {
    Warnings all = result().warnings;
    if (cureChoice && !cureChoice->caveat.empty()) all.push_back({Warning::Kind::Cure, cureChoice->caveat});
    const RecipeCures asked(recipe.cures);
    if ((!asked.ofLayers.empty() || !asked.ofModel.empty()) && !step(StepKind::Annotate))
        all.push_back({Warning::Kind::Cure,
                       fmt::format("The cures do nothing: {}.",
                                   flow.quantization ? "the model brings its own scales" : "nothing is quantized")});
    return all;
}

SampleSource Compilation::calibrationSamples() const {
    SampleSource samples{model, calibration, recipe.images, calibrationStamp};
    if (recipe.holdsOut) samples.part = SamplePart::Kept;
    if (!cureChoice || cures.empty()) return samples;
    samples.leftOut = cureChoice->heldOut;
    samples.decoded = cureChoice->decoded;
    return samples;
}

void Compilation::requireRealRanges() const {
    if (result().statistics && result().statistics->isPartial) requireRunnable(*step(StepKind::Calibrate)->state.graph);
}

Flow flowOf(const Recipe& recipe) {
    const Target target = findTarget(recipe.target);
    return target.flow(Options(target.options, recipe.options));
}

StepPtr importStep(const ModelPtr& model) { return runStage(importStage(model), nullptr, {}); }

Recipe retargeted(Recipe recipe, const std::string& name) {
    Compilation plan{.target = findTarget(name)};
    recipe.target = plan.target.name;
    // One by one, since an option may rule out another.
    for (const auto& option : std::exchange(recipe.options, {})) {
        recipe.options.insert(option);
        if (!catchRejection([&] { return plan.target.flow(Options(plan.target.options, recipe.options)); }))
            recipe.options.erase(option.first);
    }
    plan.flow = plan.target.flow(Options(plan.target.options, recipe.options));
    std::erase_if(recipe.remedies, [&](const std::string& remedy) { return !offers(plan.flow, remedy); });
    const auto optional = optionalNames(stagesOf(plan));
    std::erase_if(recipe.skippedPasses, [&](const std::string& pass) {
        return std::ranges::count(optional, pass) == 0 && !modelCureNamed(pass);
    });
    return recipe;
}

CompilationPtr compile(const Module& module, const Recipe& recipe, StepCache& cache, const Job& job,
                       const CompileSettings& settings) {
    const auto start = std::chrono::steady_clock::now();
    const Target target = settings.target ? *settings.target : findTarget(recipe.target);
    Compilation compilation = planFor(modelFor(module, recipe), recipe, target, settings.cureChoice);
    compilation.calibrationStamp =
        settings.calibrationStamp ? *settings.calibrationStamp : stampOfSamples(compilation.calibration);
    std::vector<Stage> stages = stagesOf(compilation);
    markSkipped(stages, recipe.skippedPasses);

    std::vector<StepPtr>& steps = compilation.steps;
    steps.push_back(cache.stepAfter(nullptr, importStage(compilation.model), settings.purpose, job));
    for (const Stage& stage : stages) {
        if (stage.info.phase > settings.lastPhase) break;
        job.report(phaseTitle(stage.info.phase),
                   static_cast<double>(steps.size()) / static_cast<double>(stages.size()));
        steps.push_back(cache.stepAfter(steps.back(), stage, settings.purpose, job));
    }
    compilation.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return std::make_shared<const Compilation>(std::move(compilation));
}

} // namespace dg
