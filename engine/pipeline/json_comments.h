#pragma once

#include <string>

// Keeps the user's comments when a recipe is saved again.
namespace dg {

/// Carries the comments of one JSON text over to another, which has one entry to a line. Each stays above or beside its
/// key or list item. If that is gone, it goes to the entry that held it, or else to the top.
std::string withCommentsOf(std::string_view old, std::string_view text);

} // namespace dg
