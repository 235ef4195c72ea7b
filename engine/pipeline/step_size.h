#pragma once

#include "engine/pipeline/step.h"

// How much memory a step holds, for the cache's budget.
namespace dg {

/// An estimate of what it does not share with the step before. It loads no weights.
int64_t bytesAddedBy(const Step& step, const Step* before);

} // namespace dg
