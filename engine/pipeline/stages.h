#pragma once

#include "engine/pipeline/compilation.h"

namespace dg {

/// A step that has not run yet.
struct Stage {
    Step step;
    /// Updates the step's state, log and outcome.
    std::function<void(Step&, const Job&)> run;
};

/// The whole pipeline after the import, in order. The stages refer to `compilation`.
std::vector<Stage> stagesOf(const Compilation& compilation, const Options& options);

} // namespace dg
