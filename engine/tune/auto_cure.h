#pragma once

#include "engine/pipeline/compilation.h"

// The cure `auto`: tries the cures of the whole model, and keeps those that help on samples that they have not seen.
namespace dg {

/// How its reports of progress start.
constexpr std::string_view kCuringActivity = "Curing";

/// Whether it has scales that we chose, and `auto` has not been tried.
bool isCurable(const Compilation& compilation);
/// Whether `auto` would be applied if the program were not right: there are scales from samples, and the recipe has no
/// cure of its own.
bool curesByDefault(const Compilation& compilation);

/// The cures of the whole model that were run, by name.
std::vector<std::string> cureStepsOf(const Compilation& compilation);
/// "none, so the scales are chosen as in ExecuTorch." Empty where Delegraph chose no scales.
std::string cureSentence(const Compilation& compilation);

/// Only what the choice depends on, so without the pins.
Recipe recipeToCure(Recipe recipe);

/// `recipe` is from `recipeToCure`. The steps of the chosen cures are left in the cache. Null if nothing is quantized.
CureChoicePtr chooseCures(const Module& module, const Recipe& recipe, size_t calibrationStamp, StepCache& cache,
                          const Job& job);

} // namespace dg
