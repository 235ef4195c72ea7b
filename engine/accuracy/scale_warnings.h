#pragma once

#include "engine/pipeline/compilation.h"

namespace dg {

/// A likely reason for lost accuracy, and where it lies.
struct Caution {
    /// "calibration", "data", "clipped", "shared-scale" or "bias".
    std::string kind;
    std::string message;
    /// Empty when it is about the whole model.
    std::string node = {};
    OriginId origin = -1;
};

/// Those that the scales show, with no need to run anything.
std::vector<Caution> cautionsAboutScales(const Compilation& compilation);

/// Nothing for a share that rare values account for.
std::optional<std::string> clippingMessage(double share, const Quant& quant, bool isInput);

} // namespace dg
