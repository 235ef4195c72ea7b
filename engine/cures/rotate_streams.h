#pragma once

#include "engine/passes/pass.h"

// The pass that spreads a transformer's outliers over all channels.
namespace dg::cures {

Pass rotateStreams();

} // namespace dg::cures
