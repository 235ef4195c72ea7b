#include "engine/session/session.h"

#include "engine/containers/array_stacks.h"
#include "engine/cost/assembly.h"
#include "engine/export/methods.h"
#include "engine/export/rewrite.h"
#include "engine/formats/open_module.h"
#include "engine/ir/text_form.h"
#include "engine/pipeline/recipe_model.h"
#include "engine/simulate/carried_state.h"
#include "engine/tune/auto_cure.h"

namespace dg {

/// What all the sessions of one opened file have in common.
struct Session::Shared {
    Shared(const ModulePtr& opened, const SessionSettings& settings)
        : module(opened), cache(std::make_shared<StepCache>(settings.cacheBytes)), evaluator(opened, cache),
          rowSolver(settings.layoutWorker) {}

    ModulePtr module;
    std::shared_ptr<StepCache> cache;
    Evaluator evaluator;
    layout::RowSolver rowSolver;
};

Session::Session(std::shared_ptr<Shared> shared, Recipe recipe)
    : m_shared(std::move(shared)), m_recipe(std::move(recipe)) {}

SessionPtr Session::open(const Path& file, Recipe recipe, const SessionSettings& settings) {
    SessionPtr session = start(openModule(file), std::move(recipe), settings);
    session->storedModel();
    return session;
}

SessionPtr Session::start(ModulePtr module, Recipe recipe, const SessionSettings& settings) {
    return std::make_shared<const Session>(std::make_shared<Shared>(module, settings), std::move(recipe));
}

SessionPtr Session::withRecipe(Recipe recipe) const {
    return std::make_shared<const Session>(m_shared, std::move(recipe));
}

const Module& Session::module() const { return *m_shared->module; }
ModelPtr Session::storedModel() const { return module().model(m_recipe.method); }
const StepCache& Session::cache() const { return *m_shared->cache; }

ModelPtr Session::model() const {
    return m_model.get([&] { return modelFor(module(), m_recipe); });
}

const CompilationPtr& Session::compilation(const Job& job) const {
    return m_compilation.get([&] {
        const size_t stamp = stampOfSamples(calibrationOf(m_recipe, module().path()));
        const CureChoicePtr choice = m_shared->evaluator.cureChoiceFor({m_recipe, stamp}, job);
        return compile(module(), m_recipe, *m_shared->cache, job, {.calibrationStamp = stamp, .cureChoice = choice});
    });
}

const FindingsPtr& Session::findings(const Job& job) const {
    return m_findings.get([&] { return std::make_shared<const Findings>(compilation(job)); });
}

const std::vector<RemedyOffer>& Session::remedyOffers(const Job& job) const {
    return m_remedyOffers.get(
        [&] { return dg::remedyOffers(*compilation(job), m_shared->evaluator, std::nullopt, job); });
}

Answer Session::rightness(const AccuracyGoal& goal, const Job& job) const {
    const auto check = [&] { return checkRightness(*compilation(job), goal, job); };
    return goal.isSet() ? check() : m_rightness.get(check);
}

SessionPtr Session::curedUnlessRight(const AccuracyGoal& goal, const Job& job) const {
    const bool cures = curesByDefault(*compilation(job)) && rightness(goal, job).isNo();
    return cures ? withRecipe(withModelCure(m_recipe, kAutoCure)) : shared_from_this();
}

// Running

Tensors Session::inputsFrom(const Path& file) const {
    return file.empty() ? defaultInputs(*model()) : readInputs(*model(), file, m_recipe.images);
}

Executable Session::storedExecutable() const {
    if (!model()->isArtifact && !model()->obstacle.empty()) reject("cannot run: {}", model()->obstacle);
    const auto runs = m_recipe.isSequence ? Executable::Runs::Many : Executable::Runs::One;
    return Executable(*model()->graph, runs, Executable::Obstacles::Around);
}

Tensors Session::run(const Path& input, const Job& job) const {
    const Executable executable = storedExecutable();
    for (const Value output : executable.graph().outputs)
        if (const Node* obstacle = executable.obstacleTo(output.node)) reject("{}", obstacleText(*obstacle));
    return dg::run(executable, inputsFrom(input), nullptr, job);
}

void Session::runInto(const Path& input, const Path& output, const Job& job) const {
    const Executable executable = storedExecutable();
    const Graph& graph = executable.graph();
    const auto isBlocked = [&](Value result) { return executable.obstacleTo(result.node) != nullptr; };
    const auto blocked = std::ranges::find_if(graph.outputs, isBlocked);
    const std::string obstacle =
        blocked == graph.outputs.end() ? "" : obstacleText(*executable.obstacleTo(blocked->node));
    if (!obstacle.empty() && std::ranges::all_of(graph.outputs, isBlocked)) reject("{}", obstacle);

    CarriedState state(graph);
    const auto outputsFor = [&](const Tensors& inputs) {
        NamedTensors outputs = asOutputs(state.run(executable, inputs, job));
        std::erase_if(outputs, [](const NamedTensor& each) { return !each.tensor; });
        return outputs;
    };
    FileTransaction files;
    if (m_recipe.isSequence) {
        ArrayStacks stacks;
        SampleStream samples(*model(), {.path = input, .images = m_recipe.images});
        while (const std::optional<Sample> sample = samples.next()) {
            job.report("Running", samples.progress());
            stacks.add(within(sample->name, [&] { return outputsFor(sample->inputs); }));
        }
        stacks.write(files, output);
    } else {
        files.write(output, writeNpz(outputsFor(inputsFrom(input))));
    }
    files.commit();
    if (!obstacle.empty())
        reject("{} lacks output_{} and any other that depends on this: {}", output.string(),
               blocked - graph.outputs.begin(), obstacle);
}

Simulation Session::simulateSequence(const Path& input, const Path& output, const AccuracyGoal& goal,
                                     const Job& job) const {
    ArrayStacks stacks;
    const auto keep = [&](const Tensors& outputs) {
        if (!output.empty()) stacks.add(asOutputs(outputs));
    };
    Simulation simulation = dg::simulateSequence(*compilation(job), input, goal, keep, job);
    FileTransaction files;
    if (!output.empty()) stacks.write(files, output);
    files.commit();
    return simulation;
}

Simulation Session::simulate(const Tensors& inputs, const SimulationSettings& settings, const Job& job) const {
    return dg::simulate(*compilation(job), inputs, settings, job);
}

DataSet Session::evaluationSet(const Path& samples, const Job& job) const {
    if (samples.empty()) return evaluationSetOf(*compilation(job));
    return {.path = samples, .labels = Path(), .images = m_recipe.images};
}

Accuracy Session::evaluate(const Path& samples, const AccuracyGoal& goal, const Job& job) const {
    return dg::evaluate(*compilation(job), evaluationSet(samples, job), job, goal);
}

Bisection Session::bisect(const Path& samples, std::optional<double> toleranceDb, const Job& job) const {
    return dg::bisect(*compilation(job), evaluationSet(samples, job), toleranceDb, job);
}

Answer Session::rightnessAfter(const Simulation& simulation, const Path& input, const AccuracyGoal& goal,
                               const Job& job) const {
    const bool gatesThisInput = goal.minSqnrDb && !goal.maxTop1Drop && !input.empty();
    const bool asksSamples = m_recipe.hasUnseenSamples() && !simulation.right.isNo() && !gatesThisInput;
    return asksSamples ? rightness(goal, job) : simulation.right;
}

// Time and memory

bool Session::budgetNeedsVendor(const Job& job) const {
    const auto& tool = compilation(job)->flow.vendorTool;
    return m_recipe.hasBudget() && tool && (tool->report || m_recipe.flashBudget > 0);
}

Assessment Session::withFitOffer(Assessment assessment, const ToolSettings& settings, const Job& job) const {
    if (!assessment.fits.isNo()) return assessment;
    if (const auto offer = offerToFit(settings, job)) assessment.fits.message += " " + offer->sentence();
    return assessment;
}

VendorRun Session::runVendorTool(const ToolSettings& settings, const Job& job) const {
    VendorRun run = dg::runVendorTool(*compilation(job), settings, job, &m_shared->evaluator.vendorCache());
    if (!run.partitions.empty()) run.programBytes = programBytes(*compilation(job), findings(job)->deployment, run);
    return run;
}

Profile Session::profile(const VendorRun& vendor, const std::optional<Etdump>& dump, const Job& job) const {
    const Findings& found = *findings(job);
    Profile profile = valueOrThrow(found.profileWith(vendor));
    measureFlash(profile, *found.compilation, *found.deployment, vendor);
    if (dump) addMeasuredTimes(profile, found.compilation->flow, *found.deployment, *dump);
    return profile;
}

std::pair<Profile, Assessment> Session::profileTflite(const ToolSettings& settings, const Job& job) const {
    const Flow flow = flowOf(m_recipe);
    const Profile profile = profileOfTflite(*storedModel(), flow, settings, job, m_shared->evaluator.vendorCache());
    return {profile,
            {.right = {.message = "A TFLite file has no float model to be compared with."},
             .fast = checkSpeed(profile, m_recipe, flow),
             .fits = checkFit(profile, m_recipe, flow)}};
}

// What if

std::vector<RemedyOffer> Session::remedyOffers(const ToolSettings& settings, const Job& job) const {
    return dg::remedyOffers(*compilation(job), m_shared->evaluator, settings, job);
}

std::optional<FitOffer> Session::offerToFit(const ToolSettings& settings, const Job& job) const {
    return dg::offerToFit(*compilation(job), m_shared->evaluator, settings, job);
}

Figures Session::figuresUnder(const Recipe& other, const Job& job) const {
    return m_shared->evaluator.evaluate(WhatIf::beside(*compilation(job), other), {}, job);
}

Sensitivity Session::findSensitiveLayers(const Path& samples, size_t count, const Job& job) const {
    return dg::findSensitiveLayers(*compilation(job), m_shared->evaluator, {evaluationSet(samples, job).path, count},
                                   job);
}

bool Session::differsOnlyInCures(const Session& other) const {
    Recipe withOtherCures = m_recipe;
    withOtherCures.cures = other.m_recipe.cures;
    return m_shared == other.m_shared && withOtherCures == other.m_recipe;
}

std::vector<TargetTrial> Session::compareTargets(const Job& job) const {
    return dg::compareTargets(asWhatIf(), m_shared->evaluator, job);
}

WhatIf Session::asWhatIf() const { return {m_recipe, stampOfSamples(calibrationOf(m_recipe, module().path()))}; }

Tuning Session::tune(const TuningSettings& settings, const Job& job,
                     const std::function<void(const Tuning&)>& onChange) const {
    return dg::tune(m_shared->evaluator, asWhatIf(), settings, job, onChange);
}

Comparison Session::compareWith(const Session& right, const ToolSettings& settings, const Job& job) const {
    const bool hasTflite = storedModel()->isArtifact || right.storedModel()->isArtifact;
    const auto sideOf = [&](const Session& session) -> Comparison::Side {
        const std::string target = findTarget(session.m_recipe.target).name;
        if (session.storedModel()->isArtifact)
            return {.target = target, .profile = session.profileTflite(settings, job).first};
        if (hasTflite)
            return {.target = target, .profile = session.profile(session.runVendorTool(settings, job), {}, job)};
        const Compilation& compiled = *session.compilation(job);
        return {target, figuresToCompare(WhatIf::beside(compiled, compiled.recipe), session.m_shared->evaluator, job)};
    };
    Comparison comparison{sideOf(*this), sideOf(right)};
    if (!hasTflite) comparison.differences = differencesBetween(*compilation(job), *right.compilation(job));
    return comparison;
}

TaskCheck Session::checkTask(const Task& task, const Recipe& learners, const ToolSettings& settings,
                             const Job& job) const {
    const Submission submission(task, m_recipe, learners);
    const SessionPtr tried = withRecipe(submission.recipe);
    const Findings& found = *tried->findings(job);
    const Answer right = task.accuracy.isSet() ? tried->rightness(task.accuracy, job) : Answer();
    const VendorRun vendor = tried->budgetNeedsVendor(job) ? tried->runVendorTool(settings, job) : VendorRun();
    const Result<Profile> profile = catchRejection([&] { return tried->profile(vendor, std::nullopt, job); });
    return judge(task, submission, found.placement, assess(found, right, profile));
}

// Looking at a step

Diagram Session::diagramOf(const StepPtr& step, const Folding& folding, const StepPtr& before) const {
    return dg::diagramOf(step, folding, before);
}

Diagram Session::diagramAt(std::string_view step, const Folding& folding, const Job& job) const {
    return dg::diagramAt(*compilation(job), step, folding);
}

layout::Placement Session::layOut(const layout::Problem& problem, const Job& job) const {
    return layout::place(problem, m_shared->rowSolver, job);
}

std::string Session::textOf(const Graph& graph) const { return toText(graph, TextStyle::Brief); }

TensorValues Session::valuesOf(const Diagram& diagram, const Node& node, const Job& job) const {
    return dg::valuesOf(diagram, node, defaultInputs(*diagram.step->state.model), job);
}

std::optional<WorkedElement> Session::workElement(OriginId origin, std::optional<int64_t> element,
                                                  const Job& job) const {
    return dg::workElement(*compilation(job), origin, defaultInputs(*model()), element, job);
}

LayerValues Session::layerValues(const NodeKey& node, const Job& job) const {
    return layerValuesOf(*compilation(job), node, job);
}

// Files

Export Session::exportTo(const Path& folder, const ExportSettings& settings, const Job& job) const {
    return exportArtifacts(*findings(job), folder, settings, job);
}

std::vector<Export> Session::exportEachMethod(const Path& folder, ExportSettings settings, const Job& job) const {
    const std::vector<std::string>& methods = module().methods();
    if (methods.size() < 2) rejectUsage("{} has only one program", module().path().string());
    settings.needsProgram = true;
    const Path converted = settings.converted;
    std::vector<Export> exports;
    for (const std::string& method : methods) {
        if (!converted.empty()) settings.converted = folderOfMethod(converted, exports.size());
        exports.push_back(within(method, [&] {
            const SessionPtr cured =
                withRecipe(recipeForMethod(m_recipe, method))->curedUnlessRight(settings.goal, job);
            return cured->exportTo(folderOfMethod(folder, exports.size()), settings, job);
        }));
        if (exports.back().isRefused()) return exports;
    }
    exports.back().files.push_back(joinMethods(folder, methods));
    return exports;
}

std::string Session::svgOf(const Diagram& diagram, const Job& job) const {
    return diagramSvg(diagram, m_shared->rowSolver, job);
}

std::string Session::htmlReport(const VendorRun& vendor, const AccuracyGoal& goal, const Job& job) const {
    const Findings& found = *findings(job);
    ReportPage page{.offers = remedyOffers(job),
                    .accuracy = catchRejection([&] { return evaluate({}, goal, job); }),
                    .profile = found.profileWith(vendor)};
    page.assessment = assess(found, page.accuracy ? page.accuracy->right : rightness(goal, job), page.profile);
    page.graphSvg = svgOf(diagramAt(kPartitionStep, {}, job), job);
    return dg::htmlReport(found, page);
}

std::string Session::glanceHtml(const Assessment& assessment, const VendorRun& vendor, const Accuracy* accuracy,
                                const Job& job) const {
    constexpr double kRows = 7;
    const Findings& found = *findings(job);
    return dg::glanceHtml(found, {assessment, found.profileWith(vendor), accuracy, diagramAt(kPartitionStep, {}, job),
                                  svgOf(diagramAt(kPartitionStep, {.rows = kRows}, job), job)});
}

Export Session::rewriteTo(const Path& file, const AccuracyGoal& goal, const Job& job) const {
    return exportRewritten(*findings(job), file, {.goal = goal, .right = rightness(goal, job)}, job);
}

Export Session::scriptTo(const Path& file, const AccuracyGoal& goal, const Job& job) const {
    return exportScript(*findings(job), file, {.goal = goal, .right = rightness(goal, job)}, job);
}

} // namespace dg
