#pragma once

#include "engine/pipeline/compilation.h"

// The pipeline as a list: a target's flow and a recipe, resolved into stages with their parameters.
namespace dg {

Stage importStage(const ModelPtr& model);
/// The stages after the import, in order. `plan` is a compilation that has no steps yet. If it has no model either,
/// they are those of a float model.
std::vector<Stage> stagesOf(const Compilation& plan);

} // namespace dg
