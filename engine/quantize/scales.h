#pragma once

#include "engine/quantize/annotate.h"

// From measured ranges to scales and zero points.
namespace dg {

/// Gives a scale and a zero point to each group that has none yet, from what calibration saw.
void chooseScales(Annotations& annotations, const Graph& graph, const QuantScheme& scheme, const Statistics& statistics,
                  const Observer& observer);

} // namespace dg
