#include "app/cli/command_support.h"

#include "app/exit_status.h"
#include "engine/support/text.h"
#include "engine/tune/auto_cure.h"

#include <cmath>
#include <unistd.h>

namespace dg::cli {
namespace {

/// On a terminal, one line says how far a cure has come. Other work is over before it could be read.
SessionPtr withProgressShown(const std::function<SessionPtr(const Job&)>& work) {
    if (isatty(STDERR_FILENO) == 0) return work({});
    const auto show = [&](const std::string& activity, double fraction) {
        if (activity.starts_with(kCuringActivity))
            fmt::print(stderr, "{}{}{}", kClearLine, activity,
                       fraction < 0 ? "" : fmt::format(", {:.0f}%", 100 * fraction));
    };
    const auto session = attempt([&] { return work({.onProgress = show}); });
    fmt::print(stderr, "{}", kClearLine);
    return valueOrThrow(session);
}

} // namespace

void print(const std::string& text) { fmt::print("{}", text); }

void tell(const char* kind, const std::vector<std::string>& messages) {
    for (const std::string& message : messages) fmt::print(stderr, "{}: {}\n", kind, printable(message));
}

void warn(const Warnings& warnings) { tell("warning", messagesOf(warnings)); }

SessionPtr openSession(const Request& request) {
    SessionPtr session = Session::open(request.file, request.recipe, {.layoutWorker = request.layoutWorker});
    if (!request.recipe.shapes.empty() || request.input.empty() || request.recipe.isSequence) return session;
    Recipe sized = request.recipe;
    sized.shapes = shapesIn(*session->storedModel(), request.input);
    return session->withRecipe(sized);
}

SessionPtr compiled(const SessionPtr& opened, const Request& request) {
    SessionPtr session = withProgressShown([&](const Job& job) {
        SessionPtr cured = opened->curedUnlessRight(request.goal, job);
        cured->compilation(job);
        return cured;
    });
    warn(session->warnings());
    if (!request.saveRecipe.empty())
        saveProject(request.saveRecipe, {session->module().path(), session->recipe()}, request.recipeFile);
    return session;
}

SessionPtr compiledSession(const Request& request) { return compiled(openSession(request), request); }

void warnIfNoInput(const Session& session, const Request& request) {
    if (!request.input.empty()) return;
    const bool hasExample = !session.model()->exampleInputs.empty();
    tell("warning",
         {hasExample ? "No --input, so the model's example input is used." : "No --input, so noise is used."});
}

ToolSettings toolSettings(const Session& session, const Request& request) {
    ToolSettings settings{.deadline = std::chrono::milliseconds(std::llround(request.toolSeconds * 1000))};
    if (request.vendor == "skip") settings.use = ToolSettings::Use::Skipped;
    if (request.vendor == "require") settings.use = ToolSettings::Use::Required;
    const std::optional<VendorTool> tool = flowOf(session.recipe()).vendorTool;
    for (const std::string& setting : request.toolPaths) {
        const size_t equals = setting.find('=');
        if (equals == std::string::npos)
            rejectUsage("--tool takes PROGRAM=PATH, such as {}=/opt/bin/{}", tool ? tool->program : "name", setting);
        settings.paths[setting.substr(0, equals)] = setting.substr(equals + 1);
    }
    if (tool) settings.flags[tool->program] = request.toolFlags;
    return settings;
}

VendorRun vendorRun(const Session& session, const Request& request) {
    VendorRun run = session.runVendorTool(toolSettings(session, request));
    tell("note", run.notes());
    return run;
}

VendorRun vendorRunIfNeeded(const Session& session, const Request& request) {
    return request.vendor.empty() && !session.budgetNeedsVendor() ? VendorRun() : vendorRun(session, request);
}

std::vector<RemedyOffer> offersFor(const Session& session, const Request& request, const VendorRun& vendor) {
    return vendor.npuMemory() ? session.remedyOffers(toolSettings(session, request), {}) : session.remedyOffers();
}

Assessment assessed(const Session& session, const Request& request, const Answer& right, const VendorRun& vendor) {
    return session.withFitOffer(assess(*session.findings(), right, vendor), toolSettings(session, request));
}

std::vector<std::string> missedPlacementGates(const Session& session, const Request& request) {
    std::vector<std::string> failures;
    const auto requireAtMost = [&](size_t count, const char* noun, const char* flag, std::optional<size_t> most) {
        if (most && count > *most)
            failures.push_back(fmt::format("{}, but {} is {}", counted(count, noun), flag, *most));
    };
    const PlacementFigures placement = placementOf(session.compilation()->partitioning());
    requireAtMost(placement.partitions, "partition", "--max-partitions", request.maxPartitions);
    requireAtMost(placement.cpuOps, "CPU op", "--max-cpu-ops", request.maxCpuOps);
    return failures;
}

int checkGates(const Session& session, const Request& request, const std::optional<Assessment>& assessment) {
    std::vector<std::string> failures = missedPlacementGates(session, request);
    if (request.goal.isSet())
        if (const Answer right = assessment ? assessment->right : session.rightness(request.goal); !right.isYes())
            failures.push_back(right.message);
    if (session.recipe().hasBudget()) {
        const Assessment answers =
            assessment ? *assessment : assessed(session, request, {}, vendorRunIfNeeded(session, request));
        std::ranges::copy(missedBudgets(session.recipe(), answers), std::back_inserter(failures));
    }
    tell("check failed", failures);
    return failures.empty() ? kDone : kCheckNotMet;
}

} // namespace dg::cli
