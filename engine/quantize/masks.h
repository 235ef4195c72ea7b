#pragma once

#include "engine/ir/graph.h"
#include "engine/quantize/histogram.h"

#include <map>
#include <set>

// A mask pushes scores far down, to minus infinity, -1e9 or -1e4, so that a softmax ignores them. How far makes no
// difference. So masked entries take no part in a range: they saturate at its lowest code, which is put just low
// enough.
namespace dg {

struct Statistics;

/// The tensors in which any value that is low enough has the same effect, because all that reads them ends in a
/// softmax, an exp or a sigmoid.
std::set<Value> maskableValues(const Graph& graph);

/// The other entries, if some are masked: far below zero, with a gap between them and the rest.
std::optional<std::vector<float>> unmaskedEntries(std::span<const float> values);

/// For each maskable tensor that needs it: the value that its range must reach down to.
std::map<Value, float> maskFloors(const Graph& graph, const Statistics& statistics);

} // namespace dg
