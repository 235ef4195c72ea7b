#include "engine/api/include/delegraph/delegraph.h"

#include "engine/accuracy/rightness.h"
#include "engine/cost/summary.h"
#include "engine/data/samples.h"
#include "engine/export/artifacts.h"
#include "engine/pipeline/recipe_json.h"
#include "engine/report/reports.h"

#include <nlohmann/json.hpp>

#include <mutex>

namespace delegraph {
namespace {

using dg::valueOrThrow;

/// The engine's own error type stays inside the library.
template <class Work> auto guarded(Work work) {
    auto result = dg::attempt(work);
    if (!result) throw Error(result.error().what());
    return std::move(*result);
}

Answer published(const dg::Answer& answer) {
    using enum Answer::Status;
    return {answer.isYes() ? Yes : (answer.isNo() ? No : Unknown), answer.message, answer.node};
}

dg::Project changed(const dg::Project& project, std::string_view recipe) {
    return dg::within("the recipe", [&] { return dg::withEntries(project, dg::parseSettings(recipe), {}); });
}

} // namespace

struct Compilation::Parts {
    Parts(const dg::Project& project, const dg::CompilationPtr& previous) {
        const bool isOpen =
            previous && previous->opened->path == project.model && previous->recipe.method == project.recipe.method;
        const dg::ModelPtr model =
            isOpen ? previous->opened : valueOrThrow(dg::openModel(project.model, project.recipe.method));
        compiled = valueOrThrow(dg::compile(model, project.recipe, previous));
    }

    const dg::Assessment& assessment() const {
        std::call_once(m_assessed, [&] { m_assessment = dg::assess(*compiled, dg::checkRightness(*compiled)); });
        return m_assessment;
    }

    dg::CompilationPtr compiled;

private:
    mutable std::once_flag m_assessed;
    mutable dg::Assessment m_assessment;
};

std::string version() { return DELEGRAPH_VERSION; }

std::vector<std::string> targets() {
    std::vector<std::string> names;
    for (const dg::Target& target : dg::listedTargets()) names.push_back(target.name);
    return names;
}

Compilation::Compilation(const std::filesystem::path& file, std::string_view recipe)
    : m_parts(guarded([&] {
          const dg::Project project = dg::isProjectFile(file) ? valueOrThrow(dg::readProject(file)) : dg::Project{file};
          return std::make_shared<const Parts>(changed(project, recipe), nullptr);
      })) {}

Compilation Compilation::with(std::string_view recipe) const {
    const dg::CompilationPtr& compiled = m_parts->compiled;
    Compilation other = *this;
    other.m_parts = guarded([&] {
        return std::make_shared<const Parts>(changed({compiled->opened->path, compiled->recipe}, recipe), compiled);
    });
    return other;
}

std::vector<std::vector<std::string>> Compilation::partitions() const {
    std::vector<std::vector<std::string>> names;
    for (const dg::PartitionSummary& partition : dg::summarize(*m_parts->compiled).partitions) {
        names.emplace_back();
        for (const dg::Node* node : partition.ops) names.back().push_back(node->name);
    }
    return names;
}

std::vector<CpuOp> Compilation::cpuOps() const {
    std::vector<CpuOp> ops;
    for (const dg::Node* node : dg::summarize(*m_parts->compiled).cpuOps) {
        ops.push_back({node->name, std::string(node->opName())});
        for (const dg::Refusal& refusal : m_parts->compiled->partitioning().refusals[node->id])
            ops.back().reasons.push_back({refusal.rule, refusal.finding.message});
    }
    return ops;
}

std::vector<std::string> Compilation::warnings() const { return dg::messagesOf(m_parts->compiled->warnings()); }

Assessment Compilation::assessment() const {
    const dg::Assessment found = guarded([&] { return m_parts->assessment(); });
    return {published(found.right), published(found.fast), published(found.fits)};
}

std::string Compilation::explanation() const {
    return guarded(
        [&] { return dg::explanationText(*m_parts->compiled) + "\n" + dg::assessmentText(m_parts->assessment()); });
}

std::string Compilation::report() const {
    return guarded([&] { return dg::reportJson(*m_parts->compiled, m_parts->assessment()); });
}

std::vector<double> Compilation::simulate(const std::filesystem::path& input,
                                          const std::filesystem::path& output) const {
    return guarded([&] {
        const dg::Compilation& compiled = *m_parts->compiled;
        const dg::Tensors inputs = dg::readInputs(*compiled.model, input, compiled.recipe.images);
        const dg::Simulation simulation = dg::simulate(compiled, inputs);
        dg::writeFile(output, dg::writeNpz(dg::asOutputs(simulation.outputs)));
        return simulation.outputSqnrDb;
    });
}

std::vector<std::filesystem::path> Compilation::exportTo(const std::filesystem::path& folder) const {
    const dg::Export written = guarded([&] { return dg::exportArtifacts(*m_parts->compiled, folder); });
    if (written.isRefused()) throw NotRight("not exported: " + written.assessment.right.message);
    return written.files;
}

} // namespace delegraph
