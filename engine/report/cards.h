#pragma once

#include "engine/accuracy/accuracy.h"
#include "engine/tune/assessment.h"

// Each answer of the assessment at a glance.
namespace dg {

/// "19.4 ms", and "goal 25 ms · NPU 12.1 ms from Vela · CPU 7.3 ms estimated"
struct CardText {
    std::string figure, detail;
};

/// `accuracy` is null unless all the samples have been run.
CardText rightCard(const Answer& right, const Compilation& compilation, const Accuracy* accuracy);
CardText fastCard(const Result<Profile>& profile, const Recipe& recipe);
CardText fitsCard(const Result<Profile>& profile, const Recipe& recipe);

} // namespace dg
