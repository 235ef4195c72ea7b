#pragma once

#include "engine/passes/pass.h"
#include "engine/quantize/scheme.h"

// The pass that gives the channels of each tensor like ranges.
namespace dg::cures {

struct EqualizeSettings {
    QuantScheme scheme;
    /// Whether an output may get a scale for each channel.
    bool scalesOutputs = true;

    bool operator==(const EqualizeSettings&) const = default;
};

Pass equalizeChannels(const EqualizeSettings& settings);

} // namespace dg::cures
