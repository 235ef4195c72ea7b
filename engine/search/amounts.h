#pragma once

#include "engine/cost/profile.h"

// The figures that the search trades against each other.
namespace dg {

/// In units in which the changes that single layers make roughly add up.
struct Amounts {
    static Amounts of(const Compilation& compilation, const Profile& profile, double sqnrDb);

    double sqnrDb() const;
    double sramBytes() const { return arenaBytes + npuBytes; }
    /// These, if they change as `from` did to become `to`.
    Amounts shifted(const Amounts& from, const Amounts& to) const;

    /// The error's power, as a share of the signal's.
    double noise = 0;
    /// In milliseconds. For a target that is no particular chip it is a count of work, which only orders programs.
    double time = 0;
    /// What a time budget is held against.
    double longestTime = 0;
    /// The two parts of the SRAM. Only the first is exact without the vendor's tool.
    double arenaBytes = 0, npuBytes = 0;
    double flashBytes = 0;
};

} // namespace dg
