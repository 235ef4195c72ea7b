#pragma once

#include "engine/quantize/calibrate.h"

// Finds the ops whose values no scale can cover.
namespace dg {

/// The ops that codes cannot serve, since they read or give infinities, NaN, or a filler such as -1e9 that is no
/// mask. They stay in float.
std::set<NodeId> opsOnUnboundedValues(const Graph& graph, const Statistics& statistics);

} // namespace dg
