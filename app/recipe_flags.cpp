#include "app/recipe_flags.h"

#include "app/usage_files.h"
#include "engine/pipeline/model_cures.h"
#include "engine/support/text.h"

#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

namespace dg {
namespace {

/// CLI11 knows the units, but no fractions of them.
std::string inBytes(const std::string& size) {
    const size_t unitStart = std::min(size.find_first_not_of("0123456789."), size.size());
    const std::optional<double> count = parseNumber(size.substr(0, unitStart));
    if (!count) throw CLI::ValidationError("expected a size such as 512kB or 1.5MiB, found " + size);
    std::string unit = "1" + size.substr(unitStart);
    if (const std::string error = CLI::AsSizeValue(true)(unit); !error.empty()) throw CLI::ValidationError(error);
    return fmt::format("{:.0f}", *count * std::stod(unit));
}

} // namespace

void RecipeFlags::addTo(CLI::App& command) {
    const auto add = [&](const char* flag, auto& target, const char* type, const char* help) {
        command.add_option(flag, target, help)->type_name(type)->allow_extra_args(false)->group("Recipe");
    };
    add("--target", m_target, "T", "The NPU to compile for (default imxrt700); 'delegraph-cli targets' lists them");
    add("--calibration", m_calibration, "PATH",
        "Samples to choose scales from: a .npy, .npz, .pt, .bin, .png, .jpg, .wav or .flac file, or a folder of them; "
        "or 'example', for the model's example input");
    add("--evaluation", m_evaluation, "PATH", "Samples to measure the accuracy on (default: the calibration samples)");
    command
        .add_flag("--hold-out", m_holdsOut,
                  "Keep every third calibration sample from the scales, to measure the accuracy on")
        ->group("Recipe");
    add("--labels", m_labels, "FILE", "An array with each evaluation sample's class (default: the subfolders' names)");
    addImageTo(command)->group("Recipe");
    addShapeTo(command)->group("Recipe");
    addMethodTo(command)->group("Recipe");
    addCallsAndCutTo(command);
    add("--set", m_settings, "KEY=VALUE", "Set one of the target's options");
    add("--cpu", m_cpu, "NODE|op:NAME|module:PATH", "Keep a node, every op of a kind, or a module on the CPU");
    add("--force", m_forced, "NODE|op:NAME|module:PATH", "Delegate it although it is past a limit of the hardware");
    add("--drop-partition", m_dropped, "NODE", "Run the whole partition that holds this node on the CPU");
    add("--skip-pass", m_skipped, "NAME", "Leave out an optional pass");
    add("--remedy", m_remedies, "NAME|all", "Apply a rewrite that delegates more than ExecuTorch does");
    add("--cure", m_cures, "auto|none|STEP|PIN=CURE",
        "For the whole model: auto (the default if it is not right), none, or a step's name. For the layers of a pin: "
        "float, int16, int4, per-channel, minmax, histogram, least-error, percentile:P or range:MIN:MAX");
    command
        .add_option(
            "--memory-budget", m_memoryBudget,
            "Exit with status 3 unless the arena and all that the NPU needs are known to fit, as in 512kB or 2MiB")
        ->transform(inBytes)
        ->type_name("SIZE")
        ->group("Recipe");
    command.add_option("--flash-budget", m_flashBudget, "Exit with status 3 unless model.pte is known to fit")
        ->transform(inBytes)
        ->type_name("SIZE")
        ->group("Recipe");
    command
        .add_option("--max-ms", m_maxMs,
                    "Exit with status 3 unless one inference is estimated, or measured, to take no longer")
        ->check(CLI::Range(0.0, 1e12).description(""))
        ->type_name("MS")
        ->group("Recipe");
    command.add_flag("--accept-loss", m_acceptsLoss, "Export the program even if it is not right")->group("Recipe");
    add("--recipe", file, "FILE", "Start from a saved recipe; the other flags add to it");
}

void RecipeFlags::addCallsAndCutTo(CLI::App& command) {
    const auto add = [&](const char* flag, std::vector<std::string>& target, const char* type, const char* help) {
        command.add_option(flag, target, help)->type_name(type)->allow_extra_args(false)->group("Recipe");
    };
    command
        .add_flag("--sequence", m_isSequence,
                  "The samples are consecutive calls, which carry the state. Outputs are stacked on a new first axis")
        ->group("Recipe");
    add("--feed-back", m_feedback, "OUTPUT=INPUT",
        "Make an input state, which takes that output's value, as in output_1=h");
    add("--start-at", m_startAt, "NODE|module:PATH",
        "Leave out what comes before. Samples are still the whole model's");
    add("--stop-at", m_stopAt, "NODE|module:PATH", "Leave out what comes after, and give its results");
    add("--audio", m_audio, "KEY=VALUE", "How sound is cut into frames: rate (default 16000) or hop");
}

CLI::Option* RecipeFlags::addShapeTo(CLI::App& command) {
    return command.add_option("--shape", m_shapes, "The shape of an input that was exported as dynamic")
        ->type_name("INPUT=1x3x32x32")
        ->allow_extra_args(false);
}

CLI::Option* RecipeFlags::addImageTo(CLI::App& command) {
    return command.add_option("--image", m_images, "How images are prepared: resize, crop, mean, std or channels")
        ->type_name("KEY=VALUE")
        ->allow_extra_args(false);
}

CLI::Option* RecipeFlags::addMethodTo(CLI::App& command) {
    return command.add_option("--method", m_method, "One of the programs in a .pt2, or of the methods in a .pte")
        ->type_name("NAME");
}

Result<Project> RecipeFlags::project(const Path& named) const {
    return attempt([&] {
        Project project = isProjectFile(named) ? valueOrThrow(readProject(named)) : Project{named};
        if (isProjectFile(named) && project.model.empty())
            reject("{}: this recipe names no model. Give the model, and this file with --recipe", named.string());
        Recipe& recipe = project.recipe;
        if (!file.empty()) recipe = valueOrThrow(readRecipe(file));
        if (!m_target.empty()) recipe.target = m_target;
        if (!m_calibration.empty()) setCalibration(recipe, m_calibration);
        if (!m_method.empty()) recipe.method = m_method;
        if (m_isSequence) recipe.isSequence = true;
        if (m_holdsOut) recipe.holdsOut = true;
        if (m_acceptsLoss) recipe.acceptsLoss = true;
        if (!m_evaluation.empty()) recipe.evaluation = m_evaluation;
        if (!m_labels.empty()) recipe.labels = m_labels;
        const auto bounded = [](uint64_t bytes) { return static_cast<int64_t>(std::min<uint64_t>(bytes, INT64_MAX)); };
        if (m_memoryBudget) recipe.memoryBudget = bounded(*m_memoryBudget);
        if (m_flashBudget) recipe.flashBudget = bounded(*m_flashBudget);
        if (m_maxMs && !(*m_maxMs > 0)) rejectUsage("--max-ms must be above 0");
        if (m_maxMs) recipe.maxMs = *m_maxMs;
        const auto set = [](OptionValues& values, const char* flag, const std::vector<std::string>& settings) {
            for (const std::string& setting : settings) {
                const size_t equals = setting.find('=');
                if (equals == std::string::npos) rejectUsage("{} takes KEY=VALUE, found '{}'", flag, setting);
                values[setting.substr(0, equals)] = setting.substr(equals + 1);
            }
        };
        set(recipe.options, "--set", m_settings);
        set(recipe.audio, "--audio", m_audio);
        set(recipe.images, "--image", m_images);
        for (const std::string& shape : m_shapes) {
            const size_t equals = shape.rfind('=');
            if (equals == std::string::npos) rejectUsage("--shape takes INPUT=1x3x32x32, found '{}'", shape);
            recipe.shapes[shape.substr(0, equals)] = parseShape(shape.substr(equals + 1));
        }
        const auto extend = [](std::vector<std::string>& list, const std::vector<std::string>& more) {
            for (const std::string& item : more)
                if (std::ranges::count(list, item) == 0) list.push_back(item);
        };
        extend(recipe.startAt, m_startAt);
        extend(recipe.stopAt, m_stopAt);
        extend(recipe.feedback, m_feedback);
        extend(recipe.cpu, m_cpu);
        extend(recipe.skippedPasses, m_skipped);
        extend(recipe.remedies, m_remedies);
        extend(recipe.forced, m_forced);
        extend(recipe.dropped, m_dropped);
        if (std::ranges::any_of(m_cures, curesWholeModel)) std::erase_if(recipe.cures, curesWholeModel);
        extend(recipe.cures, m_cures);
        return project;
    });
}

std::optional<int> parseArguments(CLI::App& app, int argc, char** argv) {
    app.set_version_flag("--version", DELEGRAPH_VERSION);
    for (const auto& [flag, write] : {std::pair("--man-page", &manPage), {"--bash-completion", &bashCompletion}})
        app.add_flag_callback(flag,
                              [&app, make = write] {
                                  fmt::print("{}", make(app));
                                  throw CLI::Success();
                              })
            ->group("");
    try {
        app.parse(argc, argv);
        return std::nullopt;
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? kDone : kWrongUsage;
    }
}

int reportError(const Error& error) {
    fmt::print(stderr, "error: {}\n", printable(error.what()));
    return exitStatusFor(error);
}

} // namespace dg
