#pragma once

#include "engine/quantize/weights.h"

// Makes the graph with Q and DQ nodes from the annotations.
namespace dg {

/// Puts a Q after each annotated result and a DQ before each of its uses, and stores constants as codes.
Graph insertQdq(const Graph& graph, const Annotations& annotations, const QuantizedWeights& weights);

} // namespace dg
