#include "app/cli/commands.h"
#include "app/recipe_flags.h"
#include "app/signals.h"

#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

using namespace dg;

int main(int argc, char** argv) {
    endCleanlyOnSignals();
    CLI::App app("Inspects PyTorch models, and compiles and simulates them for small NPUs.", "delegraph-cli");
    app.require_subcommand(1);
    cli::Request request;
    RecipeFlags flags;
    int (*chosen)(const cli::Request&) = nullptr;

    const auto command = [&](const char* name, const char* help, int (*handler)(const cli::Request&)) {
        return app.add_subcommand(name, help)->callback([&chosen, handler] { chosen = handler; });
    };
    const auto onModel = [&](const char* name, const char* help, int (*handler)(const cli::Request&)) {
        CLI::App* sub = command(name, help, handler);
        sub->add_option("MODEL", request.file, "A .pt2 file, or a project")->required();
        sub->add_option("--max-cpu-ops", request.maxCpuOps, "Exit with status 3 if more ops stay on the CPU")
            ->check(CLI::NonNegativeNumber)
            ->type_name("N");
        sub->add_option("--max-partitions", request.maxPartitions, "Exit with status 3 if there are more")
            ->check(CLI::NonNegativeNumber)
            ->type_name("N");
        sub->add_option("--min-sqnr", request.minSqnr,
                        "Exit with status 3 unless each output has this signal-to-noise ratio, on other samples than "
                        "the calibration's")
            ->check(CLI::Range(-200.0, 200.0))
            ->type_name("DB");
        sub->add_option("--save-recipe", request.saveRecipe,
                        "Write the recipe, with the model's path, to a project file")
            ->type_name("FILE");
        flags.addTo(*sub);
        return sub;
    };
    const auto addJson = [&](CLI::App* sub) { return sub->add_flag("--json", request.json, "Print JSON"); };
    const auto addInputAndOutput = [&](CLI::App* sub) {
        sub->add_option("--input", request.input, "Arrays, raw bytes or an image (default: the model's example input)")
            ->type_name("IN");
        return sub->add_option("--output", request.output, "Where to write output_0, output_1, ...")
            ->type_name("OUT.npz");
    };

    const auto addVendor = [&](CLI::App* sub, const char* help) {
        sub->add_option("--vendor", request.vendor, help)->check(CLI::IsMember({"auto", "require", "skip"}));
        sub->add_option("--tool", request.toolPaths, "Where a vendor's tool is, if not on PATH")
            ->type_name("PROGRAM=PATH")
            ->allow_extra_args(false);
        sub->add_option("--tool-timeout", request.toolSeconds, "For each partition (default 600)")
            ->check(CLI::Range(0.001, 1e6))
            ->type_name("SECONDS");
    };

    CLI::App* inspect = command("inspect", "Say what a file holds", cli::inspect);
    inspect->add_option("FILE", request.file, "A .pt2, .pte, .tflite or .tosa file")->required();
    inspect->add_flag("--graph", request.graph, "Print the graph as text")->excludes(addJson(inspect));

    CLI::App* run = command("run", "Run a file as it is stored", cli::run);
    run->add_option("FILE", request.file, "A .pt2, .pte, .tflite or .tosa file")->required();
    addInputAndOutput(run)->required();
    flags.addShapeTo(*run);
    flags.addImageTo(*run);
    flags.addShapeTo(*inspect);
    for (CLI::App* sub : {inspect, run}) flags.addMethodTo(*sub);

    CLI::App* explain = onModel("explain", "List the partitions, and say why each CPU op is there", cli::explain);
    CLI::Option* json = addJson(explain);
    CLI::Option* steps =
        explain->add_flag("--steps", request.steps, "List the steps and what each did")->excludes(json);
    CLI::Option* step = explain->add_option("--step", request.step, "Print the graph after this step")
                            ->type_name("NAME")
                            ->excludes(json, steps);
    explain->add_flag("--diff", request.diff, "Print only what that step changed")->needs(step);
    explain->add_flag("--memory", request.memory,
                      "Also give the arena, the inputs and outputs, and the kernels to link");
    explain->add_flag("--remedies", request.remedies, "Also try each remedy, and give its payoff");
    for (const auto& [flag, value, help] :
         {std::tuple("--node", &request.node, "Describe one node, with its scale and its values"),
          {"--find", &request.find,
           "List nodes by name, op, module, shape, cpu, npu, or a chain such as 'permute > view'"},
          {"--inputs-of", &request.inputsOf, "List all that feeds a node"},
          {"--outputs-of", &request.outputsOf, "List all that a node feeds"}})
        explain->add_option(flag, *value, help)->excludes(json, steps);

    explain->add_option("--element", request.element, "Which element of a quantized convolution or add to work through")
        ->type_name("N")
        ->needs("--node");
    addVendor(explain, "Also run the vendor's compiler, for its figures (default skip)");

    CLI::App* compile = onModel("compile", "Write each partition's files, model.pte and report.json", cli::compile);
    compile->add_option("--out", request.folder, "The folder to write to")->type_name("DIR")->required();

    compile
        ->add_option("--converted", request.converted,
                     "For Neutron: the folder of partition_N_converted.tflite, to make the .pte from")
        ->type_name("DIR");
    compile->add_flag("--pte", request.needsProgram, "Fail if model.pte cannot be made");
    addVendor(compile, "Run the vendor's compiler if it is there (the default), insist on it, or leave it out");

    CLI::App* simulate = onModel("simulate", "Run the exported bytes, and compare with the float model", cli::simulate);
    addInputAndOutput(simulate);
    addJson(simulate);
    simulate->add_option("--tensors", request.tensors, "Also write every tensor of every partition")
        ->type_name("OUT.npz");

    CLI::App* evaluate = onModel("evaluate", "Measure the accuracy on a set of samples, layer by layer", cli::evaluate);
    addJson(evaluate);
    evaluate->add_option("--csv", request.output, "Also write the layers' figures")->type_name("OUT.csv");
    evaluate->add_flag("--sensitive", request.sensitive, "Also rank the layers by what a cure gains");
    evaluate->add_option("--sensitive-samples", request.sensitiveSamples, "Rank them on this many samples (default 8)")
        ->check(CLI::PositiveNumber)
        ->type_name("N");

    CLI::App* bisect = onModel("bisect", "Find the first step that changes the result", cli::bisect);
    addJson(bisect);
    bisect
        ->add_option("--tolerance", request.tolerance,
                     "The least signal-to-noise ratio between a step and the one before")
        ->check(CLI::Range(-200.0, 200.0))
        ->type_name("DB");

    CLI::App* compare = onModel("compare", "Compare all targets, two recipes or two models", cli::compare);
    compare->add_option("OTHER", request.other,
                        "Another .pt2 file, recipe or project (default: every family of target)");
    addJson(compare);

    const auto addOut = [&](CLI::App* sub, const char* type) {
        sub->add_option("--out", request.output, "The file to write")->type_name(type)->required();
    };
    CLI::App* draw = onModel("draw", "Write the graph as SVG or DOT", cli::draw);
    addOut(draw, "OUT.svg|OUT.dot");
    draw->add_option("--step", request.step, "The step to draw (default partition)")->type_name("NAME");
    draw->add_flag("--by-module", request.byModule, "Frame modules instead of partitions");
    addOut(onModel("report", "Write one HTML page with the graph, verdicts and figures", cli::report), "OUT.html");
    addOut(onModel("script", "Write a Python script that applies the recipe in ExecuTorch", cli::script), "OUT.py");

    command("targets", "List the targets, or one target's options", cli::targets)->add_option("TARGET", request.file);

    command("operators", "List the known ops, and what each target does with them", cli::operators);

    if (const auto status = parseArguments(app, argc, argv)) return *status;
    const auto status = attempt([&] {
        const Project project = valueOrThrow(flags.project(request.file));
        request.recipeFile = !flags.file.empty() ? flags.file : (isProjectFile(request.file) ? request.file : "");
        request.file = project.model;
        request.recipe = project.recipe;
        request.layoutWorker = Path(argv[0]).replace_filename("delegraph-layout");
        return chosen(request);
    });
    return status ? *status : reportError(status.error());
}
