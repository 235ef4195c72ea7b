#pragma once

#include "engine/accuracy/answer.h"
#include "engine/cost/deployment.h"

namespace dg {

/// Is it right, is it fast enough, and does it fit?
struct Assessment {
    Answer right, fast, fits;

    /// Each answer, under its key in the JSON.
    std::vector<std::pair<std::string, Answer>> answers() const {
        return {{"right", right}, {"fast", fast}, {"fits", fits}};
    }
};

/// `right` is from `checkRightness`, or from a simulation or an evaluation. `scratchBytes` is from the vendor's files.
Assessment assess(const Compilation& compilation, Answer right, std::optional<int64_t> scratchBytes = std::nullopt);
/// For a caller that has the compilation's plan already.
Assessment assess(const Compilation& compilation, const Result<pte::Plan>& plan, Answer right,
                  std::optional<int64_t> scratchBytes);

Table assessmentTable(const Assessment& assessment);
/// "Right: yes. On 32 samples, ...", a line for each.
std::string assessmentText(const Assessment& assessment);

} // namespace dg
