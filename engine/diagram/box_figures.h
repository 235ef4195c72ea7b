#pragma once

#include "engine/accuracy/accuracy.h"
#include "engine/cost/profile.h"
#include "engine/diagram/diagram.h"

// Time, memory and error, put on the boxes of any step's diagram.
namespace dg {

/// What is not known is absent.
struct BoxFigures {
    /// "≈ 1.3 ms"; with no sign if it is from a board.
    std::string timeText() const;

    std::optional<double> ms;
    bool isMeasured = true;
    int64_t sramBytes = 0, macs = 0;
    /// Against the float model: with all the error so far, and with the layer's own alone.
    std::optional<double> sqnrDb, ownSqnrDb;
};

/// For each box. A fold has the sum of its times and MACs, and the worst of the rest. Either source may be null.
std::vector<BoxFigures> figuresOf(const Diagram& diagram, const Profile* profile, const Accuracy* accuracy);

} // namespace dg
