#pragma once

#include <optional>

// How accurate the user needs a program to be.
namespace dg {

/// What is set replaces our own thresholds for "is it right?".
struct AccuracyGoal {
    /// For each output.
    std::optional<double> minSqnrDb = std::nullopt;
    /// In points, for a first output that scores classes.
    std::optional<double> maxTop1Drop = std::nullopt;

    bool isSet() const { return minSqnrDb || maxTop1Drop; }
    bool operator==(const AccuracyGoal&) const = default;
};

} // namespace dg
