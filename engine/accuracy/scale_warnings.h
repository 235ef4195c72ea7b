#pragma once

#include "engine/pipeline/compilation.h"

// Warnings about scales that waste codes, clip values or saturate a bias.
namespace dg {

/// The likely reasons for lost accuracy that calibration and the scales show, with no need to run anything.
Warnings warningsAboutScales(const Compilation& compilation);

/// Nothing for a share that rare values account for.
std::optional<std::string> clippingMessage(double share, const Quant& quant, bool isInput);

} // namespace dg
