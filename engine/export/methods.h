#pragma once

#include "engine/pipeline/recipe.h"

// One .pte from all the programs of a .pt2. Each is exported alone first.
namespace dg {

/// Where a folder of samples has an entry with the method's name, that entry is the method's samples.
Recipe recipeForMethod(Recipe recipe, const std::string& method);
/// By number, since a name may be any text.
Path folderOfMethod(const Path& folder, size_t index);
/// Joins the programs in those folders, and gives the file. What they have in common is stored once.
Path joinMethods(const Path& folder, const std::vector<std::string>& methods);

} // namespace dg
