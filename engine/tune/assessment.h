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

/// `right` is from `checkRightness`, or from a simulation or an evaluation. `npu` is from the vendor's files.
Assessment assess(const Findings& findings, Answer right, std::optional<NpuMemory> npu = std::nullopt);

} // namespace dg
