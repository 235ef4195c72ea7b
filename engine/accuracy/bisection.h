#pragma once

#include "engine/pipeline/compilation.h"

// Finds the first step of a compilation that changes the result.
namespace dg {

/// What a step that changed the graph did to its worst output.
struct StepEffect {
    std::string step;
    double againstStepBeforeDb = 0, againstFloatDb = 0;
    /// Absent for the step that quantizes, which is meant to change the result.
    std::optional<double> toleranceDb;

    bool isBeyondTolerance() const { return toleranceDb && againstStepBeforeDb < *toleranceDb; }
};

struct Bisection {
    /// Null if no step is beyond its tolerance.
    const StepEffect* culprit() const;

    std::string sample;
    std::vector<StepEffect> steps;
    /// The first layer that the culprit changed by that much; empty if only the outputs show it.
    std::string node;
    OriginId origin = -1;
};

/// Runs every step's graph on the set's first sample. With no tolerance given, a float step must keep 60 dB, and a
/// later one may add up to twice the noise of the quantization.
Bisection bisect(const Compilation& compilation, const DataSet& data, std::optional<double> toleranceDb = std::nullopt,
                 const Job& job = {});

} // namespace dg
