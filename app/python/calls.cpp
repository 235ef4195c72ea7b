#include "app/python/calls.h"

#include "engine/pipeline/recipe_json.h"
#include "engine/report/accuracy_reports.h"
#include "engine/report/profile_reports.h"
#include "engine/report/reports.h"
#include "engine/report/tuning_reports.h"

#include <nlohmann/json.hpp>

namespace dg::python {
namespace {

Project changed(const Project& project, const std::string& entries) {
    return within("the recipe", [&] { return withEntries(project, parseSettings(entries), {}); });
}

} // namespace

CompiledModel::CompiledModel(const SessionPtr& asked, const Job& job)
    : m_asked(asked), m_session(asked->curedUnlessRight({}, job)) {
    m_session->findings(job);
}

CompiledModel CompiledModel::open(const Path& file, const std::string& entries, const Path& layoutWorker,
                                  const Job& job) {
    const Project project = changed(isProjectFile(file) ? valueOrThrow(readProject(file)) : Project{file}, entries);
    if (project.model.empty()) rejectUsage("{} is a recipe that names no model", file.string());
    return {Session::open(project.model, project.recipe, {.layoutWorker = layoutWorker}), job};
}

CompiledModel CompiledModel::with(const std::string& entries, const Job& job) const {
    return {m_asked->withRecipe(changed({{}, m_asked->recipe()}, entries).recipe), job};
}

Outcome CompiledModel::assessed(const Answer& right, const ToolSettings& tools, const Job& job) const {
    const VendorRun vendor = m_session->budgetNeedsVendor(job) ? m_session->runVendorTool(tools, job) : VendorRun();
    return {.session = m_session,
            .assessment = m_session->withFitOffer(assess(*m_session->findings(), right, vendor), tools, job),
            .vendor = vendor,
            .notes = vendor.notes()};
}

Outcome CompiledModel::explain(const ToolSettings& tools, const AccuracyGoal& goal, const Job& job) const {
    const Findings& findings = *m_session->findings();
    Outcome outcome = assessed(m_session->rightness(goal, job), tools, job);
    outcome.json = reportJson(findings, outcome.assessment, {.vendor = outcome.vendor});
    outcome.text = explanationText(findings) + "\n" + assessmentText(outcome.assessment);
    return outcome;
}

Outcome CompiledModel::simulate(const Path& input, const Path& output, const ToolSettings& tools,
                                const Job& job) const {
    const bool isSequence = m_session->recipe().isSequence;
    const Simulation simulation = isSequence ? m_session->simulateSequence(input, output, {}, job)
                                             : m_session->simulate(m_session->inputsFrom(input), {}, job);
    if (!isSequence) writeFile(output, writeNpz(asOutputs(simulation.outputs)));
    Outcome outcome = assessed(m_session->rightnessAfter(simulation, input, {}, job), tools, job);
    outcome.json =
        reportJson(*m_session->findings(), outcome.assessment, {.simulation = &simulation, .vendor = outcome.vendor});
    outcome.text = simulationText(simulation) + assessmentText(outcome.assessment);
    return outcome;
}

Outcome CompiledModel::evaluate(const ToolSettings& tools, const AccuracyGoal& goal, const Job& job) const {
    const auto accuracy = std::make_shared<const Accuracy>(m_session->evaluate({}, goal, job));
    Outcome outcome = assessed(accuracy->right, tools, job);
    outcome.accuracy = accuracy;
    outcome.json = accuracyJson(*m_session->compilation(), *accuracy, outcome.assessment, nullptr);
    outcome.text = accuracyText(*m_session->compilation(), *accuracy, outcome.assessment, nullptr);
    return outcome;
}

Outcome CompiledModel::profile(const ToolSettings& tools, const Job& job) const {
    const Compilation& compilation = *m_session->compilation();
    const auto& tool = compilation.flow.vendorTool;
    const bool asksVendor = (tool && tool->report) || m_session->budgetNeedsVendor(job);
    const VendorRun vendor = asksVendor ? m_session->runVendorTool(tools, job) : VendorRun();
    const Profile profile = m_session->profile(vendor, std::nullopt, job);
    const Assessment assessment =
        m_session->withFitOffer(assess(*m_session->findings(), m_session->rightness({}, job), profile), tools, job);
    const ProfileReport report{compilation.target.name, profile, assessment};
    return {.session = m_session,
            .assessment = assessment,
            .vendor = vendor,
            .json = profileJson(report),
            .text = profileText(report, /*isWhole=*/false),
            .notes = vendor.notes()};
}

Outcome CompiledModel::tune(const TuningSettings& settings, const Job& job) const {
    const Tuning tuning = m_asked->tune(settings, job);
    const SessionPtr best = m_asked->withRecipe(tuning.best().recipe);
    const bool isConfirmed = tuning.best().isConfirmed() && !job.isCancelled();
    return {.session = best,
            .assessment = tuning.best().assessment.value_or(Assessment()),
            .vendor = isConfirmed ? best->runVendorTool(settings.tools) : VendorRun(),
            .json = tuningJson(tuning, std::filesystem::current_path()),
            .text = tuningText(tuning),
            .notes = tuning.notes};
}

Outcome CompiledModel::exportTo(const Path& folder, const ExportSettings& settings, const Job& job) const {
    const Export written = m_session->exportTo(folder, settings, job);
    return {.session = m_session,
            .assessment = written.assessment,
            .vendor = written.vendor,
            .json = reportJson(*m_session->findings(), written.assessment, {.vendor = written.vendor}),
            .text = m_session->findings()->summary.headline() + "\n" + assessmentText(written.assessment),
            .files = written.files,
            .notes = written.notes};
}

Outcome CompiledModel::rewrite(const Path& file, const Job& job) const {
    const Export written = m_session->rewriteTo(file, {}, job);
    return {.session = m_session,
            .assessment = written.assessment,
            .json = reportJson(*m_session->findings(), written.assessment),
            .text = assessmentText(written.assessment),
            .files = written.files,
            .notes = written.notes};
}

} // namespace dg::python
