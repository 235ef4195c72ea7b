#pragma once

#include "engine/ir/attrs.h"
#include "engine/kernels/rescale.h"

// Reads the attributes of a RESCALE.
namespace dg::tosa {

kernels::Rescaling rescalingOf(const Attrs& attrs);

} // namespace dg::tosa
