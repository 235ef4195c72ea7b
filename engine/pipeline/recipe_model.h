#pragma once

#include "engine/frontends/module.h"
#include "engine/pipeline/recipe.h"

// The model that a recipe is about: its method at its shapes, with its state, and cut as it says.
namespace dg {

/// Recipes that agree in those get the same object.
ModelPtr modelFor(const Module& module, const Recipe& recipe);

/// Whether its samples must come in order, and all of them.
bool takesConsecutiveCalls(const Model& model);

} // namespace dg
