#include "app/cli/commands.h"

#include "app/exit_status.h"
#include "engine/accuracy/rightness.h"
#include "engine/cost/deployment.h"
#include "engine/cost/summary.h"
#include "engine/export/artifacts.h"
#include "engine/ir/text_form.h"
#include "engine/report/accuracy_reports.h"
#include "engine/report/documents.h"
#include "engine/report/reports.h"
#include "engine/simulate/interpreter.h"
#include "engine/support/text.h"

#include <cmath>

namespace dg::cli {
namespace {

void print(const std::string& text) { fmt::print("{}", text); }

void tell(const char* kind, const std::vector<std::string>& messages) {
    for (const std::string& message : messages) fmt::print(stderr, "{}: {}\n", kind, printable(message));
}

ModelPtr open(const Request& request) { return valueOrThrow(openModel(request.file, request.recipe.method)); }

/// Dynamic inputs take their shapes from the input file, unless the recipe gives some.
Recipe recipeFor(const Model& model, const Request& request) {
    Recipe recipe = request.recipe;
    if (recipe.shapes.empty() && !request.input.empty()) recipe.shapes = shapesIn(model, request.input);
    return recipe;
}

ModelPtr sized(const ModelPtr& model, const Request& request) {
    return resized(model, recipeFor(*model, request).shapes);
}

CompilationPtr compiled(const ModelPtr& model, const Request& request) {
    CompilationPtr compilation = valueOrThrow(dg::compile(model, recipeFor(*model, request)));
    tell("warning", messagesOf(compilation->warnings()));
    if (!request.saveRecipe.empty())
        saveProject(request.saveRecipe, {model->path, compilation->recipe}, request.recipeFile);
    return compilation;
}

Tensors inputsFor(const Model& model, const Request& request) {
    if (!request.input.empty()) return readInputs(model, request.input, request.recipe.images);
    tell("warning", {model.exampleInputs.empty() ? "No --input, so noise is used."
                                                 : "No --input, so the model's example input is used."});
    return defaultInputs(model);
}

ToolSettings toolSettings(const Compilation& compilation, const Request& request) {
    using enum ToolSettings::Use;
    ToolSettings settings{.use =
                              request.vendor == "skip" ? Skipped : (request.vendor == "require" ? Required : IfFound),
                          .deadline = std::chrono::milliseconds(std::llround(request.toolSeconds * 1000))};
    for (const std::string& setting : request.toolPaths) {
        const size_t equals = setting.find('=');
        const auto& tool = compilation.flow.vendorTool;
        if (equals == std::string::npos)
            rejectUsage("--tool takes PROGRAM=PATH, such as {}=/opt/bin/{}", tool ? tool->program : "name", setting);
        settings.paths[setting.substr(0, equals)] = setting.substr(equals + 1);
    }
    return settings;
}

/// For a command that writes no vendor's file: only if it is asked for, or if a budget needs its scratch.
VendorRun vendorRun(const Compilation& compilation, const Request& request) {
    const bool budgetNeedsIt =
        compilation.recipe.memoryBudget > 0 && compilation.flow.vendorTool && compilation.flow.vendorTool->figures;
    if (request.vendor.empty() && !budgetNeedsIt) return {};
    VendorRun run = runVendorTool(compilation, toolSettings(compilation, request));
    if (!run.missing.empty()) tell("note", {run.missing});
    return run;
}

MemoryUse memoryOf(const Compilation& compilation, const VendorRun& vendor) {
    pte::Plan plan = deploymentOf(compilation);
    plan.memory.scratchBytes = vendor.scratchBytes();
    return plan.memory;
}

/// The exit status that the user's gates give. The command may have the assessment already.
int checked(const Compilation& compilation, const Request& request,
            const std::optional<Assessment>& assessment = std::nullopt) {
    const Figures figures = figuresOf(compilation.partitioning());
    std::vector<std::string> failures;
    const auto check = [&](size_t count, const char* noun, const char* flag, std::optional<size_t> most) {
        if (most && count > *most)
            failures.push_back(fmt::format("{}, but {} is {}", counted(count, noun), flag, *most));
    };
    check(figures.partitions, "partition", "--max-partitions", request.maxPartitions);
    check(figures.cpuOps, "CPU op", "--max-cpu-ops", request.maxCpuOps);
    const auto require = [&](const Answer& answer) {
        if (!answer.isYes()) failures.push_back(answer.message);
    };
    if (request.minSqnr) require(assessment ? assessment->right : checkRightness(compilation, request.minSqnr));
    if (compilation.recipe.memoryBudget > 0)
        require(assessment ? assessment->fits
                           : assess(compilation, {}, vendorRun(compilation, request).scratchBytes()).fits);
    tell("check failed", failures);
    return failures.empty() ? kDone : kCheckNotMet;
}

Diagram diagramFor(const Compilation& compilation, const Request& request) {
    return diagramAt(compilation, request.step.empty() ? kPartitionStep : request.step, {.byModule = request.byModule});
}

const Node& nodeNamed(const Diagram& diagram, const std::string& name) {
    const Node* node = NodeKey::named(name, *diagram.graph).in(*diagram.graph);
    if (!node) rejectUsage("there is no node '{}' after the step {}; --find searches", name, diagram.step->name);
    return *node;
}

std::string boxesText(const Diagram& diagram, const std::vector<int>& boxes) {
    Table table{{"Node", "Op", "Shape", "Runs on"}};
    for (const int index : boxes) {
        const Diagram::Box& box = diagram.boxes[index];
        table.rows.push_back({box.name, box.title, shapeLabel(diagram.graph->node(box.node).type().shape),
                              box.accepted ? "NPU" : (box.reason.empty() ? "" : "CPU")});
    }
    return tableText(table);
}

/// The answer to a question about one step's graph; nothing if none was asked.
std::optional<std::string> aboutOneStep(const Compilation& compilation, const Request& request) {
    if ((request.step + request.node + request.find + request.inputsOf + request.outputsOf).empty())
        return std::nullopt;
    const Diagram diagram = diagramFor(compilation, request);
    if (!request.node.empty()) {
        const Node& node = nodeNamed(diagram, request.node);
        std::optional<TensorValues> values;
        std::optional<WorkedElement> worked;
        const auto ran = attempt([&] {
            const Tensors inputs = defaultInputs(*compilation.model);
            values = valuesOf(diagram, node, inputs);
            worked = workElement(compilation, NodeKey::of(node).origin, inputs, request.element);
            if (request.element && !worked)
                rejectUsage("{} is not a quantized convolution or add on the NPU", node.name);
            return true;
        });
        if (!ran && request.element) throw Error(ran.error());
        if (!ran) tell("note", {ran.error().what()});
        return nodeText(compilation, diagram, node, values, worked);
    }
    if (!request.find.empty()) return boxesText(diagram, diagram.search(request.find));
    for (const auto& [name, direction] :
         {std::pair(request.inputsOf, Diagram::Direction::Inputs), {request.outputsOf, Diagram::Direction::Outputs}})
        if (!name.empty())
            return boxesText(diagram, diagram.trace(diagram.boxOf[nodeNamed(diagram, name).id], direction));
    return request.diff ? diffText(diagram.changes) : toText(*diagram.step->state.graph, TextStyle::Brief);
}

std::string effectOfOverrides(const CompilationPtr& compilation) {
    if (overridesOf(compilation->recipe).empty()) return {};
    const CompilationPtr plain =
        valueOrThrow(dg::compile(compilation->opened, withoutOverrides(compilation->recipe), compilation));
    const std::string change = changeText(figuresOf(plain->partitioning()), figuresOf(compilation->partitioning()));
    return fmt::format("\nWith the overrides: {}\n",
                       change.empty() ? "as many partitions and CPU ops as without" : change);
}

int writeDocument(const Request& request, const auto& make) {
    const CompilationPtr compilation = compiled(open(request), request);
    layout::RowSolver solver(request.layoutWorker);
    writeFile(request.output, asBytes(make(compilation, solver)));
    return checked(*compilation, request);
}

} // namespace

int inspect(const Request& request) {
    const ModelPtr model = sized(open(request), request);
    tell("warning", messagesOf(model->warnings));
    if (request.graph) print(toText(*model->graph, TextStyle::Brief));
    else print(request.json ? modelJson(*model) : modelText(*model));
    return kDone;
}

int run(const Request& request) {
    const ModelPtr model = sized(open(request), request);
    tell("warning", messagesOf(model->warnings));
    if (!model->isArtifact && !model->obstacle.empty()) reject("cannot run: {}", model->obstacle);
    writeFile(request.output, writeNpz(asOutputs(dg::run(*model->graph, inputsFor(*model, request)))));
    return kDone;
}

int explain(const Request& request) {
    const CompilationPtr compilation = compiled(open(request), request);
    if (const auto answer = request.steps ? stepsText(*compilation) : aboutOneStep(*compilation, request)) {
        print(*answer);
        return checked(*compilation, request);
    }
    const VendorRun vendor = vendorRun(*compilation, request);
    const Assessment assessment =
        assess(*compilation, checkRightness(*compilation, request.minSqnr), vendor.scratchBytes());
    const auto offers = request.remedies ? remedyOffers(compilation) : std::vector<RemedyOffer>();
    if (request.json) {
        print(reportJson(*compilation, assessment, nullptr, vendor, request.remedies ? &offers : nullptr));
        return checked(*compilation, request, assessment);
    }
    print(explanationText(*compilation) + effectOfOverrides(compilation) + vendorText(vendor));
    if (request.memory) {
        print("\n" + memoryText(memoryOf(*compilation, vendor), compilation->result(), compilation->model->signature));
        tell("no .pte", deploymentOf(*compilation).obstacles);
    }
    if (request.remedies) print(offers.empty() ? "\nNo remedy applies.\n" : "\n" + tableText(remedyTable(offers)));
    print("\n" + assessmentText(assessment));
    return checked(*compilation, request, assessment);
}

int compile(const Request& request) {
    const CompilationPtr compilation = compiled(open(request), request);
    const Export written = exportArtifacts(*compilation, request.folder,
                                           {.converted = request.converted,
                                            .needsProgram = request.needsProgram,
                                            .tools = toolSettings(*compilation, request),
                                            .minSqnrDb = request.minSqnr});
    print(summarize(*compilation).headline() + "\n" + vendorText(written.vendor) + assessmentText(written.assessment));
    if (written.isRefused()) {
        tell("not exported", {written.assessment.right.message});
        tell("note", {"'evaluate --sensitive' looks for cures, and --accept-loss exports the program as it is."});
        return kCheckNotMet;
    }
    for (const Path& file : written.files) print(file.string() + "\n");
    tell("note", written.notes);
    return checked(*compilation, request, written.assessment);
}

int simulate(const Request& request) {
    const ModelPtr model = open(request);
    const Tensors inputs = inputsFor(*sized(model, request), request);
    const CompilationPtr compilation = compiled(model, request);
    const Simulation simulation = dg::simulate(*compilation, inputs, !request.tensors.empty(), {}, request.minSqnr);
    // The recipe's evaluation samples say more than one input does, unless the user has put a gate on that input.
    const bool asksSamples = !compilation->recipe.evaluation.empty() && !simulation.right.isNo() &&
                             !(request.minSqnr && !request.input.empty());
    const Assessment assessment =
        assess(*compilation, asksSamples ? checkRightness(*compilation, request.minSqnr) : simulation.right,
               vendorRun(*compilation, request).scratchBytes());
    tell("warning", messagesOf(simulation.warnings));
    FileTransaction files;
    if (!request.output.empty()) files.write(request.output, writeNpz(asOutputs(simulation.outputs)));
    if (!request.tensors.empty()) files.write(request.tensors, writeNpz(simulation.tensors));
    files.commit();
    print(request.json ? reportJson(*compilation, assessment, &simulation)
                       : simulationText(simulation) + assessmentText(assessment));
    return checked(*compilation, request, assessment);
}

int evaluate(const Request& request) {
    const CompilationPtr compilation = compiled(open(request), request);
    const Accuracy accuracy = dg::evaluate(*compilation, evaluationSetOf(*compilation), {}, request.minSqnr);
    const Assessment assessment = assess(*compilation, accuracy.right, vendorRun(*compilation, request).scratchBytes());
    std::optional<Sensitivity> ranking;
    if (request.sensitive || request.sensitiveSamples > 0)
        ranking = findSensitiveLayers(compilation, evaluationSetOf(*compilation),
                                      request.sensitiveSamples > 0 ? request.sensitiveSamples : kSensitivitySamples);
    if (!request.output.empty()) writeFile(request.output, asBytes(accuracyCsv(*compilation, accuracy)));
    print((request.json ? accuracyJson : accuracyText)(*compilation, accuracy, assessment,
                                                       ranking ? &*ranking : nullptr));
    return checked(*compilation, request, assessment);
}

int bisect(const Request& request) {
    const CompilationPtr compilation = compiled(open(request), request);
    const Bisection bisection = dg::bisect(*compilation, evaluationSetOf(*compilation), request.tolerance);
    print(request.json
              ? bisectionJson(bisection)
              : fmt::format("{}\n{}\n", tableText(bisectionTable(bisection)), printable(headlineOf(bisection))));
    return checked(*compilation, request);
}

int compare(const Request& request) {
    const CompilationPtr left = compiled(open(request), request);
    if (request.other.empty()) {
        const Table table = targetTable(left->opened, request.recipe);
        print(request.json ? tablesJson({{"targets", table}}) : tableText(table));
    } else {
        const Project other = isProjectFile(request.other) ? valueOrThrow(readProject(request.other))
                                                           : Project{request.other, request.recipe};
        const ModelPtr model =
            other.model.empty() ? left->opened : valueOrThrow(openModel(other.model, other.recipe.method));
        const Comparison result =
            dg::compare(*left, *valueOrThrow(dg::compile(model, other.recipe, left)), request.file, request.other);
        print(request.json ? tablesJson({{"figures", result.figures}, {"differences", result.differences}})
                           : tableText(result.figures) + "\n" +
                                 (result.origins.empty() ? "No op differs.\n" : tableText(result.differences)));
    }
    return checked(*left, request);
}

int draw(const Request& request) {
    const std::string extension = lowercase(Path(request.output).extension().string());
    if (extension != ".svg" && extension != ".dot") rejectUsage("--out must end in .svg or .dot");
    const auto picture = [&](const Diagram& diagram, layout::RowSolver& solver) {
        return extension == ".svg" ? diagramSvg(diagram, solver) : diagramDot(diagram);
    };
    if (const ModelPtr model = open(request); model->isArtifact) {
        layout::RowSolver solver(request.layoutWorker);
        writeFile(request.output, asBytes(picture(diagramOf(importStep(*model)), solver)));
        return kDone;
    }
    return writeDocument(request, [&](const CompilationPtr& compilation, layout::RowSolver& solver) {
        return picture(diagramFor(*compilation, request), solver);
    });
}

int report(const Request& request) {
    return writeDocument(request, [&](const CompilationPtr& compilation, layout::RowSolver& solver) {
        return htmlReport(compilation, solver, {}, vendorRun(*compilation, request).scratchBytes(), request.minSqnr);
    });
}

int script(const Request& request) {
    return writeDocument(request, [&](const CompilationPtr& compilation, layout::RowSolver&) {
        const PythonScript written = pythonScript(*compilation, Path(request.output).parent_path());
        tell("not expressed", written.notExpressed);
        return written.text;
    });
}

int operators(const Request&) {
    print(operatorList());
    return kDone;
}

int targets(const Request& request) {
    for (const Target& target : request.file.empty() ? listedTargets() : std::vector{findTarget(request.file)}) {
        fmt::print("{:20} {}\n", target.name, target.title);
        if (request.file.empty()) continue;
        for (const OptionDef& option : target.options)
            fmt::print("\n  {}={}\n      {}\n", option.key, option.choices.empty() ? "TEXT" : join(option.choices, "|"),
                       option.help);
    }
    return kDone;
}

} // namespace dg::cli
