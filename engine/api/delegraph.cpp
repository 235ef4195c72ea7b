#include "engine/api/include/delegraph/delegraph.h"

#include "engine/pipeline/recipe_json.h"
#include "engine/report/reports.h"
#include "engine/session/session.h"

#include <nlohmann/json.hpp>

namespace delegraph {
namespace {

/// The engine's own error type stays inside the library.
[[noreturn]] void throwPublished(const dg::Error& error) {
    switch (error.kind()) {
    case dg::Error::Kind::Usage: throw UsageError(error.what());
    case dg::Error::Kind::Vendor: throw VendorError(error.what());
    case dg::Error::Kind::Bug: throw InternalError(error.what());
    default: throw Error(error.what());
    }
}

template <class Work> auto guarded(Work work) {
    auto result = dg::attempt(work);
    if (!result) throwPublished(result.error());
    return std::move(*result);
}

Answer published(const dg::Answer& answer) {
    Answer result{.message = answer.message, .node = answer.node};
    if (answer.isYes()) result.status = Answer::Status::Yes;
    if (answer.isNo()) result.status = Answer::Status::No;
    return result;
}

void publish(const dg::Warnings& warnings, std::vector<Warning>& published) {
    for (const dg::Warning& warning : warnings)
        published.push_back({std::string(warning.kindName()), warning.message, warning.node});
}

dg::Project changed(const dg::Project& project, std::string_view recipe) {
    return dg::within("the recipe", [&] { return dg::withEntries(project, dg::parseSettings(recipe), {}); });
}

} // namespace

struct Compilation::Parts {
    explicit Parts(const dg::SessionPtr& opened)
        : asked(opened->recipe()), session(opened->curedUnlessRight()), findings(*session->findings()) {}

    dg::Assessment assessment() const { return dg::assess(findings, session->rightness()); }

    /// Without the cure that the session may have got by default.
    dg::Recipe asked;
    dg::SessionPtr session;
    const dg::Findings& findings;
};

std::string version() { return DELEGRAPH_VERSION; }

std::vector<std::string> targets() {
    std::vector<std::string> names;
    for (const dg::Target& target : dg::listedTargets()) names.push_back(target.name);
    return names;
}

Compilation::Compilation(const std::filesystem::path& file, std::string_view recipe)
    : m_parts(guarded([&] {
          const dg::Project stored =
              dg::isProjectFile(file) ? dg::valueOrThrow(dg::readProject(file)) : dg::Project{file};
          const dg::Project project = changed(stored, recipe);
          return std::make_shared<const Parts>(dg::Session::open(project.model, project.recipe));
      })) {}

Compilation Compilation::with(std::string_view recipe) const {
    const dg::Session& session = *m_parts->session;
    Compilation other = *this;
    other.m_parts = guarded([&] {
        const dg::Project project = changed({session.module().path(), m_parts->asked}, recipe);
        const bool keepsModel = project.model == session.module().path();
        return std::make_shared<const Parts>(keepsModel ? session.withRecipe(project.recipe)
                                                        : dg::Session::open(project.model, project.recipe));
    });
    return other;
}

std::vector<std::vector<std::string>> Compilation::partitions() const {
    std::vector<std::vector<std::string>> names;
    for (const dg::PartitionSummary& partition : m_parts->findings.summary.partitions) {
        names.emplace_back();
        for (const dg::Node* node : partition.ops) names.back().push_back(node->name);
    }
    return names;
}

std::vector<CpuOp> Compilation::cpuOps() const {
    std::vector<CpuOp> ops;
    for (const dg::Node* node : m_parts->findings.summary.cpuOps) {
        ops.push_back({node->name, std::string(node->opName())});
        for (const dg::Refusal& refusal : m_parts->findings.compilation->partitioning().refusals[node->id])
            ops.back().reasons.push_back({refusal.rule, refusal.finding.message});
    }
    return ops;
}

std::vector<std::string> Compilation::warnings() const { return dg::messagesOf(m_parts->session->warnings()); }

std::vector<Warning> Compilation::warningDetails() const {
    std::vector<Warning> warnings;
    publish(m_parts->session->warnings(), warnings);
    return warnings;
}

Assessment Compilation::assessment() const {
    const dg::Assessment found = guarded([&] { return m_parts->assessment(); });
    return {published(found.right), published(found.fast), published(found.fits)};
}

std::string Compilation::explanation() const {
    return guarded(
        [&] { return dg::explanationText(m_parts->findings) + "\n" + dg::assessmentText(m_parts->assessment()); });
}

std::string Compilation::report() const {
    return guarded([&] { return dg::reportJson(m_parts->findings, m_parts->assessment()); });
}

std::vector<double> Compilation::simulate(const std::filesystem::path& input,
                                          const std::filesystem::path& output) const {
    std::vector<Warning> unread;
    return simulate(input, output, unread);
}

std::vector<double> Compilation::simulate(const std::filesystem::path& input, const std::filesystem::path& output,
                                          std::vector<Warning>& warnings) const {
    return guarded([&] {
        if (input.empty()) dg::rejectUsage("simulate needs the path of an input");
        const dg::Session& session = *m_parts->session;
        const dg::Simulation simulation = session.simulate(session.inputsFrom(input));
        dg::writeFile(output, dg::writeNpz(dg::asOutputs(simulation.outputs)));
        publish(simulation.warnings, warnings);
        return simulation.outputSqnrDb;
    });
}

std::vector<std::filesystem::path> Compilation::exportTo(const std::filesystem::path& folder) const {
    std::vector<Warning> unread;
    return exportTo(folder, unread);
}

std::vector<std::filesystem::path> Compilation::exportTo(const std::filesystem::path& folder,
                                                         std::vector<Warning>& warnings) const {
    const dg::Export written = guarded([&] { return m_parts->session->exportTo(folder); });
    if (written.isRefused()) throw NotRight("not exported: " + written.assessment.right.message);
    for (const std::string& note : written.notes) warnings.push_back({"export", note});
    return written.files;
}

} // namespace delegraph
