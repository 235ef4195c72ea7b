#pragma once

#include "app/cli/commands.h"
#include "engine/session/session.h"

// What the commands share: opening the request's session, telling the user, the vendor's tool, and the gates.
namespace dg::cli {

constexpr const char* kClearLine = "\r\033[K";

void print(const std::string& text);
/// A line for each on the standard error, as "KIND: message".
void tell(const char* kind, const std::vector<std::string>& messages);
void warn(const Warnings& warnings);

/// Dynamic inputs take their shapes from the input file, unless the recipe gives some.
SessionPtr openSession(const Request& request);
/// Compiles, cures a program that is not right, gives the warnings, and saves the recipe if that is asked for.
SessionPtr compiled(const SessionPtr& opened, const Request& request);
SessionPtr compiledSession(const Request& request);
void warnIfNoInput(const Session& session, const Request& request);

ToolSettings toolSettings(const Session& session, const Request& request);
VendorRun vendorRun(const Session& session, const Request& request);
/// For a command that writes no vendor's file: only if it is asked for, or if a budget needs its figures.
VendorRun vendorRunIfNeeded(const Session& session, const Request& request);
/// Their costs are the vendor's if its tool has given figures.
std::vector<RemedyOffer> offersFor(const Session& session, const Request& request, const VendorRun& vendor);

Assessment assessed(const Session& session, const Request& request, const Answer& right, const VendorRun& vendor);

std::vector<std::string> missedPlacementGates(const Session& session, const Request& request);
/// The exit status that the user's gates give. The command may have the assessment already.
int checkGates(const Session& session, const Request& request,
               const std::optional<Assessment>& assessment = std::nullopt);

} // namespace dg::cli
