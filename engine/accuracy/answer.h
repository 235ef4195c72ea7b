#pragma once

#include "engine/ir/graph.h"

// Yes, no or unknown, with the reason.
namespace dg {

/// The answer to one of the user's questions. What was not measured is unknown, which passes no gate.
struct Answer {
    enum class Status { Unknown, Yes, No };

    Status status = Status::Unknown;
    /// One or two sentences, with the figure.
    std::string message;
    /// The imported node to look at, if there is one.
    std::string node = {};
    OriginId origin = -1;
    /// For "is it right?": the figure in a word or two, and the samples behind it.
    std::string figure = {}, samples = {};

    bool isYes() const { return status == Status::Yes; }
    bool isNo() const { return status == Status::No; }
    /// "yes", "no" or "unknown".
    const char* word() const {
        if (status == Status::Unknown) return "unknown";
        return isYes() ? "yes" : "no";
    }
};

} // namespace dg
