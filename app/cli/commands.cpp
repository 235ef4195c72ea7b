#include "app/cli/commands.h"

#include "app/cli/command_support.h"
#include "app/exit_status.h"
#include "engine/export/methods.h"
#include "engine/report/accuracy_reports.h"
#include "engine/report/reference.h"
#include "engine/report/reports.h"
#include "engine/support/text.h"

namespace dg::cli {
namespace {

/// Another model under the same recipe, another recipe for the same model, or a project.
SessionPtr otherSession(const Session& session, const Request& request) {
    const Project other = isProjectFile(request.other) ? valueOrThrow(readProject(request.other))
                                                       : Project{request.other, request.recipe};
    const SessionPtr opened =
        other.model.empty() ? session.withRecipe(other.recipe) : Session::open(other.model, other.recipe);
    return opened->storedModel()->isArtifact ? opened : opened->curedUnlessRight(request.goal);
}

int compileEachMethod(const Request& request) {
    const SessionPtr session = openSession(request);
    const std::vector<Export> exports = session->exportEachMethod(
        request.folder,
        {.converted = request.converted, .tools = toolSettings(*session, request), .goal = request.goal});
    int status = kDone;
    for (size_t i = 0; const Export& written : exports) {
        const std::string& method = session->module().methods()[i++];
        print(printable(method) + "\n" + vendorText(written.vendor) + assessmentText(written.assessment));
        if (written.isRefused()) {
            tell("not exported", {written.assessment.right.message});
            return kCheckNotMet;
        }
        for (const Path& file : written.files) print(file.string() + "\n");
        tell("note", written.notes);
        status = std::max(status, checkGates(*session->withRecipe(recipeForMethod(request.recipe, method)), request,
                                             written.assessment));
    }
    return status;
}

} // namespace

int inspect(const Request& request) {
    const SessionPtr session = openSession(request);
    const Model& model = *session->model();
    warn(model.warnings);
    if (request.graph) print(session->textOf(*model.graph));
    else print(request.json ? modelJson(session->module(), model) : modelText(session->module(), model));
    return kDone;
}

int run(const Request& request) {
    const SessionPtr session = openSession(request);
    warn(session->model()->warnings);
    session->runInto(request.input, request.output);
    warnIfNoInput(*session, request);
    return kDone;
}

int compile(const Request& request) {
    if (request.allMethods) return compileEachMethod(request);
    const SessionPtr session = compiledSession(request);
    const Export written = session->exportTo(request.folder, {.converted = request.converted,
                                                              .needsProgram = request.needsProgram,
                                                              .tools = toolSettings(*session, request),
                                                              .goal = request.goal,
                                                              .right = session->rightness(request.goal)});
    const Assessment assessment = session->withFitOffer(written.assessment, toolSettings(*session, request));
    print(session->findings()->summary.headline() + "\n" + vendorText(written.vendor) + assessmentText(assessment));
    if (written.isRefused()) {
        tell("not exported", {written.assessment.right.message});
        tell("note", {"'evaluate --sensitive' looks for cures of single layers, and --accept-loss exports the program "
                      "as it is."});
        return kCheckNotMet;
    }
    for (const Path& file : written.files) print(file.string() + "\n");
    tell("note", written.notes);
    return checkGates(*session, request, assessment);
}

int simulate(const Request& request) {
    const SessionPtr opened = openSession(request);
    warnIfNoInput(*opened, request);
    const bool isSequence = request.recipe.isSequence;
    if (isSequence && !request.tensors.empty())
        rejectUsage("--tensors is for one call, so it does not go with --sequence");
    const Tensors inputs = isSequence ? Tensors() : opened->inputsFrom(request.input);
    const SessionPtr session = compiled(opened, request);
    const Simulation simulation =
        isSequence ? session->simulateSequence(request.input, request.output, request.goal)
                   : session->simulate(inputs, {.keepsTensors = !request.tensors.empty(), .goal = request.goal});
    const Answer right = session->rightnessAfter(simulation, request.input, request.goal);
    const VendorRun vendor = vendorRunIfNeeded(*session, request);
    const Assessment assessment = assessed(*session, request, right, vendor);
    warn(simulation.warnings);

    FileTransaction files;
    if (!request.output.empty() && !isSequence) files.write(request.output, writeNpz(asOutputs(simulation.outputs)));
    if (!request.tensors.empty()) files.write(request.tensors, writeNpz(simulation.tensors));
    files.commit();
    print(request.json ? reportJson(*session->findings(), assessment, {.simulation = &simulation, .vendor = vendor})
                       : simulationText(simulation) + assessmentText(assessment));
    return checkGates(*session, request, assessment);
}

int evaluate(const Request& request) {
    const SessionPtr session = compiledSession(request);
    const Compilation& compilation = *session->compilation();
    const Accuracy accuracy = session->evaluate({}, request.goal);
    const Assessment assessment = assessed(*session, request, accuracy.right, vendorRunIfNeeded(*session, request));
    std::optional<Sensitivity> ranking;
    if (request.sensitive || request.sensitiveSamples > 0)
        ranking = session->findSensitiveLayers({}, request.sensitiveSamples > 0 ? request.sensitiveSamples
                                                                                : kSensitivitySamples);
    if (!request.output.empty()) writeFile(request.output, asBytes(accuracyCsv(compilation, accuracy)));
    const auto describe = request.json ? accuracyJson : accuracyText;
    print(describe(compilation, accuracy, assessment, ranking ? &*ranking : nullptr));
    return checkGates(*session, request, assessment);
}

int bisect(const Request& request) {
    const SessionPtr session = compiledSession(request);
    const Bisection bisection = session->bisect({}, request.tolerance);
    print(request.json
              ? bisectionJson(bisection)
              : fmt::format("{}\n{}\n", tableText(bisectionTable(bisection)), printable(headlineOf(bisection))));
    return checkGates(*session, request);
}

int compare(const Request& request) {
    const SessionPtr opened = openSession(request);
    const bool isFinished = opened->storedModel()->isArtifact && !request.other.empty();
    const SessionPtr session = isFinished ? opened : compiled(opened, request);
    if (request.other.empty()) {
        const Table table = targetTable(session->compareTargets());
        print(request.json ? tablesJson({{"targets", table}}) : tableText(table));
        return checkGates(*session, request);
    }
    const Comparison comparison =
        session->compareWith(*otherSession(*session, request), toolSettings(*session, request));
    const Table figures = figureTable(comparison, request.file, request.other);
    const Table differences = differenceTable(comparison, request.file, request.other);
    if (request.json) print(tablesJson({{"figures", figures}, {"differences", differences}}));
    else print(tableText(figures) + "\n" + (differences.rows.empty() ? "No op differs.\n" : tableText(differences)));
    return isFinished ? kDone : checkGates(*session, request);
}

int draw(const Request& request) {
    const std::string extension = lowercase(Path(request.output).extension().string());
    if (extension != ".svg" && extension != ".dot") rejectUsage("--out must end in .svg or .dot");
    SessionPtr session = openSession(request);
    const auto write = [&](const Diagram& diagram) {
        writeFile(request.output, asBytes(extension == ".svg" ? session->svgOf(diagram) : diagramDot(diagram)));
    };
    const Folding folding{.byModule = request.byModule, .rows = static_cast<double>(request.foldedRows)};
    if (session->storedModel()->isArtifact) {
        write(session->diagramOf(importStep(session->storedModel()), folding));
        return kDone;
    }
    session = compiled(session, request);
    write(session->diagramAt(request.step.empty() ? kPartitionStep : request.step, folding));
    return checkGates(*session, request);
}

int report(const Request& request) {
    const SessionPtr session = compiledSession(request);
    writeFile(request.output, asBytes(session->htmlReport(vendorRunIfNeeded(*session, request), request.goal)));
    return checkGates(*session, request);
}

int script(const Request& request) {
    const SessionPtr session = compiledSession(request);
    tell("not expressed", session->scriptTo(request.output, request.goal).notes);
    return checkGates(*session, request);
}

int rewrite(const Request& request) {
    const SessionPtr session = compiledSession(request);
    const Export written = session->rewriteTo(request.output, request.goal);
    if (written.isRefused()) {
        tell("not exported", {written.assessment.right.message});
        return kCheckNotMet;
    }
    tell("not carried over", written.notes);
    return checkGates(*session, request);
}

int operators(const Request&) {
    print(operatorList());
    return kDone;
}

int reference(const Request& request) {
    const std::map<std::string, std::string (*)()> pages{
        {"passes", passList}, {"rules", ruleList}, {"options", optionList}};
    print(pages.at(request.page)());
    return kDone;
}

int targets(const Request& request) {
    for (const Target& target : request.file.empty() ? listedTargets() : std::vector{findTarget(request.file)}) {
        fmt::print("{:20} {}\n", target.name, target.title);
        if (request.file.empty()) continue;
        for (const OptionDef& option : target.options)
            fmt::print("\n  {}={}\n      {}\n", option.key,
                       option.choices.empty() ? "TEXT" : join(option.choices, "|") + (option.takesOthers ? "|…" : ""),
                       option.help);
    }
    return kDone;
}

} // namespace dg::cli
