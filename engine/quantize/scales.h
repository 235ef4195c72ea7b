#pragma once

#include "engine/quantize/annotate.h"

namespace dg {

/// Gives a scale and a zero point to each group that has none yet, from what calibration saw.
void chooseScales(Annotations& annotations, const Graph& graph, const QuantScheme& scheme, const Statistics& statistics,
                  const Observer& observer);

} // namespace dg
