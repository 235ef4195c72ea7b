#pragma once

#include "engine/accuracy/answer.h"
#include "engine/tune/findings.h"

// The three questions that a user comes with.
namespace dg {

/// Is it right, is it fast enough, and does it fit?
struct Assessment {
    Answer right, fast, fits;
    /// Which cures of the whole model the answers are about; see `cureSentence`.
    std::string cure = {};

    /// Each answer, under its key in the JSON.
    std::vector<std::pair<std::string, Answer>> answers() const {
        return {{"right", right}, {"fast", fast}, {"fits", fits}};
    }
};

/// `right` is from `checkRightness`, or from a simulation or an evaluation.
Assessment assess(const Findings& findings, Answer right, const VendorRun& vendor = {});
Assessment assess(const Findings& findings, Answer right, const Result<Profile>& profile);

/// Against the recipe's budgets.
Answer checkSpeed(const Profile& profile, const Recipe& recipe, const Flow& flow);
Answer checkFit(const Profile& profile, const Recipe& recipe, const Flow& flow);
/// A message for each budget that is not known to be met.
std::vector<std::string> missedBudgets(const Recipe& recipe, const Assessment& assessment);

/// Whether much of its time is only roughly known.
bool isRough(const Profile& profile);
/// "An estimated 21.3 ms, by Vela's figures and the CPU's instruction counts"
std::string timeSentence(const Profile& profile);

} // namespace dg
