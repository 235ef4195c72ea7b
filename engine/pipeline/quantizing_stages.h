#pragma once

#include "engine/pipeline/compilation.h"

// The stages from calibration to the graph with Q and DQ nodes.
namespace dg {

void addQuantization(Stages& stages, const Compilation& plan);

} // namespace dg
