#pragma once

#include "engine/ir/graph.h"

#include <functional>

// Finds the op that a vendor's compiler refuses, since its message names none of the user's.
namespace dg {

/// Bisects for the shortest start of a lowered graph that `takes` refuses, as it does the whole. Gives the op of the
/// model that this start ends in, or null if that is not known.
const Origin* firstRefusedOp(const Graph& lowered, const std::function<bool(const Graph&)>& takes);

} // namespace dg
