// The flags of each command, and the program's start.
#include "app/cli/commands.h"
#include "app/recipe_flags.h"
#include "app/signals.h"

#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

namespace dg {
namespace {

class CommandLine {
public:
    CommandLine() {
        m_app.require_subcommand(1);
        addFileCommands();
        addExplain();
        addCompile();
        addMeasuringCommands();
        addProfile();
        addTune();
        addDocumentCommands();
        addCheck();
        addListingCommands();
    }

    /// Gives the exit status.
    int execute(int argc, char** argv) {
        if (const auto status = parseArguments(m_app, argc, argv)) return *status;
        const auto status = attempt([&] {
            const Project project = valueOrThrow(m_flags.project(m_request.file));
            m_request.recipeFile = m_flags.file;
            if (m_flags.file.empty() && isProjectFile(m_request.file)) m_request.recipeFile = m_request.file;
            m_request.file = project.model;
            m_request.recipe = project.recipe;
            m_request.layoutWorker =
                std::filesystem::read_symlink("/proc/self/exe").replace_filename("delegraph-layout");
            return m_chosen(m_request);
        });
        return status ? *status : reportError(status.error());
    }

private:
    using Handler = int (*)(const cli::Request&);

    CLI::App* command(const char* name, const char* help, Handler handler) {
        return m_app.add_subcommand(name, help)->callback([this, handler] { m_chosen = handler; });
    }

    /// A command that compiles, and so takes a recipe and gates.
    CLI::App* onModel(const char* name, const char* help, Handler handler) {
        CLI::App* sub = command(name, help, handler);
        sub->add_option("MODEL", m_request.file, "A .pt2 file, or a project")->required();
        sub->add_option("--max-cpu-ops", m_request.maxCpuOps, "Exit with status 3 if more ops stay on the CPU")
            ->check(CLI::NonNegativeNumber)
            ->type_name("N");
        sub->add_option("--max-partitions", m_request.maxPartitions, "Exit with status 3 if there are more")
            ->check(CLI::NonNegativeNumber)
            ->type_name("N");
        sub->add_option("--min-sqnr", m_request.goal.minSqnrDb,
                        "Exit with status 3 unless each output has this signal-to-noise ratio, on other samples than "
                        "the calibration's")
            ->check(CLI::Range(-200.0, 200.0))
            ->type_name("DB");
        sub->add_option("--max-top1-drop", m_request.goal.maxTop1Drop,
                        "Exit with status 3 unless top-1 accuracy falls by at most this much on such samples. Without "
                        "labels, the fall is estimated")
            ->check(CLI::Range(0.0, 100.0))
            ->type_name("POINTS");
        sub->add_option("--save-recipe", m_request.saveRecipe,
                        "Write the recipe, with the model's path, to a project file")
            ->type_name("FILE");
        m_flags.addTo(*sub);
        return sub;
    }

    CLI::Option* addJson(CLI::App* sub) { return sub->add_flag("--json", m_request.json, "Print JSON"); }

    /// Gives the output's option.
    CLI::Option* addInputAndOutput(CLI::App* sub) {
        sub->add_option("--input", m_request.input,
                        "Arrays, raw bytes, an image or sound (default: the model's example input)")
            ->type_name("IN");
        return sub->add_option("--output", m_request.output, "Where to write output_0, output_1, ...")
            ->type_name("OUT.npz");
    }

    void addVendor(CLI::App* sub, const char* help) {
        sub->add_option("--vendor", m_request.vendor, help)->check(CLI::IsMember({"auto", "require", "skip"}));
        sub->add_option("--tool", m_request.toolPaths, "Where a vendor's tool is, if not on PATH")
            ->type_name("PROGRAM=PATH")
            ->allow_extra_args(false);
        sub->add_option("--tool-flag", m_request.toolFlags,
                        "One more argument for the vendor's tool, as in --tool-flag=--config=board.ini")
            ->type_name("ARGUMENT")
            ->allow_extra_args(false);
        sub->add_option("--tool-timeout", m_request.toolSeconds, "For each partition (default 600)")
            ->check(CLI::Range(0.001, 1e6))
            ->type_name("SECONDS");
    }

    void addFileCommands() {
        CLI::App* inspect = command("inspect", "Say what a file holds", cli::inspect);
        inspect->add_option("FILE", m_request.file, "A .pt2, .pte, .tflite, .tosa or .vgf file")->required();
        inspect->add_flag("--graph", m_request.graph, "Print the graph as text")->excludes(addJson(inspect));

        CLI::App* run = command("run", "Run a file as it is stored", cli::run);
        run->add_option("FILE", m_request.file, "A .pt2, .pte, .tflite, .tosa or .vgf file")->required();
        addInputAndOutput(run)->required();
        m_flags.addShapeTo(*run);
        m_flags.addImageTo(*run);
        m_flags.addShapeTo(*inspect);
        for (CLI::App* sub : {inspect, run}) {
            m_flags.addMethodTo(*sub);
            m_flags.addCallsAndCutTo(*sub);
        }
    }

    void addExplain() {
        CLI::App* explain = onModel("explain", "List the partitions, and say why each CPU op is there", cli::explain);
        CLI::Option* json = addJson(explain);
        CLI::Option* steps =
            explain->add_flag("--steps", m_request.steps, "List the steps and what each did")->excludes(json);
        CLI::Option* step = explain->add_option("--step", m_request.step, "Print the graph after this step")
                                ->type_name("NAME")
                                ->excludes(json, steps);
        explain->add_flag("--diff", m_request.diff, "Print only what that step changed")->needs(step);
        explain->add_flag("--memory", m_request.memory,
                          "Also give the arena, the inputs and outputs, and the kernels to link");
        explain->add_flag("--remedies", m_request.remedies, "Also try each remedy, and give its payoff");
        for (const auto& [flag, value, help] :
             {std::tuple("--node", &m_request.node, "Describe one node, with its scale and its values"),
              {"--find", &m_request.find,
               "List nodes by name, op, module, shape, cpu, npu, or a chain such as 'permute > view'"},
              {"--inputs-of", &m_request.inputsOf, "List all that feeds a node"},
              {"--outputs-of", &m_request.outputsOf, "List all that a node feeds"}})
            explain->add_option(flag, *value, help)->excludes(json, steps);

        explain
            ->add_option("--element", m_request.element,
                         "Which element of a quantized convolution or add to work through")
            ->type_name("N")
            ->needs("--node");
        explain->add_option("--range", m_request.range, "Say what this range would do to the node's values")
            ->type_name("MIN:MAX")
            ->needs("--node");
        explain->add_option("--bits", m_request.bits, "Try that range with this many bits")
            ->check(CLI::Range(2, 16))
            ->type_name("N")
            ->needs("--range");
        addVendor(explain, "Also run the vendor's compiler, for its figures (default skip)");
    }

    void addCompile() {
        CLI::App* compile = onModel("compile", "Write each partition's files, model.pte and report.json", cli::compile);
        compile->add_option("--out", m_request.folder, "The folder to write to")->type_name("DIR")->required();

        compile
            ->add_option("--converted", m_request.converted,
                         "For Neutron: the folder of partition_N_converted.tflite, to make the .pte from")
            ->type_name("DIR");
        compile->add_flag("--all-methods", m_request.allMethods, "Make one .pte from all the programs in the .pt2");
        compile->add_flag("--pte", m_request.needsProgram, "Fail if model.pte cannot be made");
        addVendor(compile, "Run the vendor's compiler if it is there (the default), insist on it, or leave it out");
    }

    void addMeasuringCommands() {
        CLI::App* simulate =
            onModel("simulate", "Run the exported bytes, and compare with the float model", cli::simulate);
        addInputAndOutput(simulate);
        addJson(simulate);
        simulate->add_option("--tensors", m_request.tensors, "Also write every tensor of every partition")
            ->type_name("OUT.npz");

        CLI::App* evaluate =
            onModel("evaluate", "Measure the accuracy on a set of samples, layer by layer", cli::evaluate);
        addJson(evaluate);
        evaluate->add_option("--csv", m_request.output, "Also write the layers' figures")->type_name("OUT.csv");
        evaluate->add_flag("--sensitive", m_request.sensitive, "Also rank the layers by what a cure gains");
        evaluate
            ->add_option("--sensitive-samples", m_request.sensitiveSamples,
                         "Rank them on this many samples (default 8)")
            ->check(CLI::PositiveNumber)
            ->type_name("N");

        CLI::App* bisect = onModel("bisect", "Find the first step that changes the result", cli::bisect);
        addJson(bisect);
        bisect
            ->add_option("--tolerance", m_request.tolerance,
                         "The least signal-to-noise ratio between a step and the one before")
            ->check(CLI::Range(-200.0, 200.0))
            ->type_name("DB");

        CLI::App* compare = onModel("compare", "Compare all targets, two recipes or two models", cli::compare);
        compare->add_option(
            "OTHER", m_request.other,
            "Another .pt2 file, recipe or project, or a .tflite file (default: every family of target)");
        addJson(compare);
        addVendor(compare, "Beside a .tflite file, or for a budget: as for compile");
    }

    void addProfile() {
        CLI::App* profile = onModel("profile", "Estimate the time and the memory, layer by layer", cli::profile);
        profile->get_option("MODEL")->description("A .pt2 file, a project, or a .tflite file for an Ethos-U");
        profile->add_flag("--all", m_request.listsAll, "List every layer, module and call")->excludes(addJson(profile));
        profile->add_option("--depth", m_request.moduleDepth, "How many parts of a path tell modules apart (default 2)")
            ->check(CLI::PositiveNumber)
            ->type_name("N");
        profile->add_flag("--remedies", m_request.remedies, "Also try each remedy, and give what it saves");
        profile->add_option("--etdump", m_request.etdump, "Times that ExecuTorch's runtime recorded for this program")
            ->type_name("FILE");
        profile
            ->add_option("--etdump-unit", m_request.etdumpUnit,
                         "What its clock counts (default: cycles for an Ethos-U or a Cortex-M, else ns)")
            ->check(CLI::IsMember({"ns", "us", "ms", "cycles"}))
            ->needs("--etdump");
        addVendor(profile, "Run the vendor's compiler if it is there (the default), insist on it, or leave it out");
    }

    void addTune() {
        CLI::App* tune =
            onModel("tune", "Search for the fastest recipe that meets the goals, which are the gates", cli::tune);
        TuningSettings& settings = m_request.tuning;
        tune->add_option("--out", m_request.output, "The recipe to write")->type_name("RECIPE.json")->required();
        tune->add_option("--seconds", settings.seconds,
                         "Search for about this long at most (default 120). Ctrl-C ends it sooner")
            ->check(CLI::Range(0.001, 1e6))
            ->type_name("N");
        tune->add_option("--seed", settings.seed, "For its random steps (default 0)")->type_name("N");
        tune->add_option("--targets", settings.targets,
                         "Find the smallest of these chips that will do: all, or names and families such as ethos-u55")
            ->delimiter(',')
            ->allow_extra_args(false)
            ->type_name("T,...");
        tune->add_flag("--keep-edges", settings.keepsEdges,
                       "Leave the layout and the type of the inputs and outputs as they are");
        addJson(tune);
        addVendor(tune,
                  "Confirm with the vendor's compiler if it is there (the default), insist on it, or leave it out");
    }

    void addDocumentCommands() {
        const auto addOut = [&](CLI::App* sub, const char* type) {
            sub->add_option("--out", m_request.output, "The file to write")->type_name(type)->required();
        };
        CLI::App* draw = onModel("draw", "Write the graph as SVG or DOT", cli::draw);
        addOut(draw, "OUT.svg|OUT.dot");
        draw->add_option("--step", m_request.step, "The step to draw (default partition)")->type_name("NAME");
        draw->add_flag("--by-module", m_request.byModule, "Frame modules instead of partitions");
        draw->add_option("--fold", m_request.foldedRows, "Fold modules and partitions, to about this many rows")
            ->type_name("N")
            ->check(CLI::Range(3, 1000));
        addOut(onModel("report", "Write one HTML page with the graph, verdicts and figures", cli::report), "OUT.html");
        addOut(onModel("script", "Write a Python script that applies the recipe in ExecuTorch", cli::script), "OUT.py");
        addOut(onModel("rewrite", "Write the model after remedies and cures, with its Q and DQ nodes", cli::rewrite),
               "OUT.pt2");
    }

    void addCheck() {
        CLI::App* check = command("check", "Check a student's project against a lesson's task", cli::check);
        check->add_option("LESSON", m_request.lesson, "A lesson's .md file")->required();
        check->add_option("PROJECT", m_request.other, "A project or a recipe (default: check the lesson's solutions)");
        check->add_option("--page", m_request.page, "The task's page, by its number or its title")->type_name("PAGE");
        addVendor(check, "For a budget: as for compile");
    }

    void addListingCommands() {
        command("targets", "List the targets, or one target's options", cli::targets)
            ->add_option("TARGET", m_request.file);

        command("operators", "List the known ops, and what each target does with them", cli::operators);
        command("reference", "Print a page of the manual's reference", cli::reference)
            ->add_option("PAGE", m_request.page)
            ->check(CLI::IsMember({"passes", "rules", "options"}))
            ->required();
    }

    CLI::App m_app{"Inspects PyTorch models, and compiles and simulates them for small NPUs.", "delegraph-cli"};
    cli::Request m_request;
    RecipeFlags m_flags;
    Handler m_chosen = nullptr;
};

} // namespace
} // namespace dg

int main(int argc, char** argv) {
    dg::endCleanlyOnSignals();
    return dg::CommandLine().execute(argc, argv);
}
