#pragma once

#include "engine/ir/graph.h"
#include "engine/quantize/histogram.h"

#include <map>
#include <optional>

// Ways to quantize one layer that win back accuracy.
namespace dg {

/// How a tensor's range is chosen.
struct Observer {
    enum class Kind { Histogram, LeastError, MinMax, Percentile, Typed };

    /// From "histogram", "least-error", "minmax", "percentile", "percentile:99.9" or "range:-1:4"; nothing for any
    /// other word.
    static std::optional<Observer> named(std::string_view text);

    Kind kind = Kind::Histogram;
    double percentile = 99.99;
    Range typed = {};

    bool operator==(const Observer&) const = default;
};

/// How one layer departs from the target's way to quantize.
struct Cure {
    /// From "float", "int16", "int4", "per-channel" or an observer. Rejects anything else.
    static Cure named(std::string_view text);
    /// The observer that comes later in the recipe wins.
    void add(const Cure& other);

    bool inFloat = false, wide = false, narrow = false, perChannel = false;
    std::optional<Observer> observer = std::nullopt;
    /// Of the recipe's entry that gave the observer.
    int position = 0;

    bool operator==(const Cure&) const = default;
};
using Cures = std::map<NodeId, Cure>;

} // namespace dg
