#pragma once

#include "app/exit_status.h"
#include "engine/pipeline/recipe.h"

#include <CLI/App.hpp>

#include <optional>

// Command-line arguments that both programs share.
namespace dg {

/// The flags that state a recipe, which the window and the commands share.
class RecipeFlags {
public:
    void addTo(CLI::App& command);
    CLI::Option* addShapeTo(CLI::App& command);
    CLI::Option* addImageTo(CLI::App& command);
    CLI::Option* addMethodTo(CLI::App& command);
    void addCallsAndCutTo(CLI::App& command);
    /// The recipe file, if there is one, with the other flags applied on top. `named` is a model or a project file.
    Result<Project> project(const Path& named) const;

    std::string file;

private:
    std::string m_target, m_calibration, m_evaluation, m_labels, m_method;
    bool m_holdsOut = false, m_acceptsLoss = false, m_isSequence = false;
    std::vector<std::string> m_startAt, m_stopAt, m_feedback, m_audio;
    std::optional<uint64_t> m_memoryBudget, m_flashBudget;
    std::optional<double> m_maxMs;
    std::vector<std::string> m_shapes, m_settings, m_cpu, m_forced, m_dropped, m_skipped, m_remedies, m_images, m_cures;
};

/// Parses the arguments. Gives the exit status if the program should end, after printing help or an error.
std::optional<int> parseArguments(CLI::App& app, int argc, char** argv);

/// Prints the message, and gives the exit status.
int reportError(const Error& error);

} // namespace dg
