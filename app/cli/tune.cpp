// The command that searches for a recipe.
#include "app/cli/command_support.h"
#include "app/exit_status.h"
#include "app/signals.h"
#include "engine/report/tuning_reports.h"
#include "engine/support/text.h"

#include <unistd.h>

namespace dg::cli {
namespace {

/// A terminal gets one line that changes, and a log a line whenever the best does.
class TuningProgress {
public:
    ~TuningProgress() {
        if (m_isTerminal) fmt::print(stderr, "{}", kClearLine);
    }

    void show(const Tuning& tuning) {
        const std::string best = pointText(tuning.best());
        if (!m_isTerminal && tuning.best().isConfirmed() && best != m_best)
            fmt::print(stderr, "after {:.0f} s and {}: {}\n", tuning.seconds, counted(tuning.trials, "trial"), best);
        m_best = best;
        m_effort = fmt::format("{:.0f} s, {} · ", tuning.seconds, counted(tuning.trials, "trial"));
    }

    void show(const std::string& activity) const {
        // A line that wrapped could not be cleared.
        constexpr const char *kStopWrapping = "\033[?7l", *kWrap = "\033[?7h";
        if (m_isTerminal)
            fmt::print(stderr, "{}{}{}{}{}{}", kClearLine, kStopWrapping, m_effort, printable(activity),
                       m_best.empty() ? "" : " · best: " + m_best, kWrap);
    }

private:
    bool m_isTerminal = isatty(STDERR_FILENO) != 0;
    std::string m_effort, m_best;
};

Tuning search(const Session& session, const Request& request) {
    TuningSettings settings = request.tuning;
    settings.goal = request.goal;
    settings.tools = toolSettings(session, request);
    TuningProgress progress;
    const StopRequests stop;
    const Job job{[&] { return stop.wasAsked(); },
                  [&](const std::string& activity, double) { progress.show(activity); }};
    return session.tune(settings, job, [&](const Tuning& tuning) { progress.show(tuning); });
}

} // namespace

int tune(const Request& request) {
    const Path out = request.output;
    if (!isProjectFile(out)) rejectUsage("--out takes the name of a .json file, found '{}'", request.output);
    const SessionPtr opened = openSession(request);
    const Tuning tuning = search(*opened, request);

    // The result is printed first, so that a file that cannot be written does not lose it.
    print(request.json ? tuningJson(tuning, out.parent_path()) : tuningText(tuning));
    const Project project{opened->module().path(), tuning.best().recipe};
    saveProject(out, project, request.recipeFile);
    if (!request.saveRecipe.empty()) saveProject(request.saveRecipe, project, request.recipeFile);
    tell("note", tuning.notes);

    std::vector<std::string> failures = tuning.best().unmet;
    if (request.maxCpuOps || request.maxPartitions)
        std::ranges::copy(missedPlacementGates(*opened->withRecipe(project.recipe), request),
                          std::back_inserter(failures));
    tell("check failed", failures);
    return failures.empty() ? kDone : kCheckNotMet;
}

} // namespace dg::cli
