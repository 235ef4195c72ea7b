#pragma once

#include "engine/tune/assessment.h"
#include "engine/tune/remedy_offers.h"

// What the command profile prints. docs/formats.md describes the JSON.
namespace dg {

struct ProfileReport {
    std::string target;
    const Profile& profile;
    const Assessment& assessment;
    /// Null unless they were asked for.
    const std::vector<RemedyOffer>* offers = nullptr;
    /// How many parts of a module's path tell modules apart.
    size_t moduleDepth = 2;
};

/// The text lists only the slowest layers and modules, unless `isWhole`.
std::string profileText(const ProfileReport& report, bool isWhole);
std::string profileJson(const ProfileReport& report);

} // namespace dg
