// The command profile: time and memory by layer.
#include "app/cli/command_support.h"
#include "app/exit_status.h"
#include "engine/report/profile_reports.h"

namespace dg::cli {
namespace {

void printReport(const ProfileReport& report, const Request& request) {
    print(request.json ? profileJson(report) : profileText(report, request.listsAll));
}

int profileTflite(const Session& session, const Request& request) {
    if (!request.etdump.empty() || request.remedies) rejectUsage("--etdump and --remedies need a .pt2 file");
    if (request.maxCpuOps || request.maxPartitions || request.goal.isSet())
        rejectUsage("the gates for a .tflite are --max-ms, --memory-budget and --flash-budget");
    const auto [profile, assessment] = session.profileTflite(toolSettings(session, request));
    printReport({findTarget(session.recipe().target).name, profile, assessment}, request);
    const std::vector<std::string> failures = missedBudgets(session.recipe(), assessment);
    tell("check failed", failures);
    return failures.empty() ? kDone : kCheckNotMet;
}

std::optional<Etdump> etdumpOf(const Request& request) {
    if (request.etdump.empty()) return std::nullopt;
    if (request.etdumpUnit.empty()) return Etdump{request.etdump};
    return Etdump{request.etdump, kTickUnits.at(request.etdumpUnit)};
}

} // namespace

int profile(const Request& request) {
    const SessionPtr opened = openSession(request);
    if (opened->storedModel()->isArtifact) return profileTflite(*opened, request);
    const SessionPtr session = compiled(opened, request);
    const auto& tool = session->compilation()->flow.vendorTool;
    const VendorRun vendor = tool && tool->report ? vendorRun(*session, request) : vendorRunIfNeeded(*session, request);
    const Profile profile = session->profile(vendor, etdumpOf(request));
    const Assessment assessment = session->withFitOffer(
        assess(*session->findings(), session->rightness(request.goal), profile), toolSettings(*session, request));
    const auto offers = request.remedies ? offersFor(*session, request, vendor) : std::vector<RemedyOffer>();
    printReport({session->compilation()->target.name, profile, assessment, request.remedies ? &offers : nullptr,
                 request.moduleDepth},
                request);
    return checkGates(*session, request, assessment);
}

} // namespace dg::cli
