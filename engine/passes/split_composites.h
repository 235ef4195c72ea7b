#pragma once

#include "engine/passes/pass.h"

// The pass that splits composite ops into simple ones before calibration.
namespace dg::passes {

struct SplitSettings {
    /// An elementwise function of one tensor stays whole, to become one table.
    bool keepsFunctions = false;
    /// A softmax or a norm stays whole if it `hasIntegerForm`.
    bool keepsNorms = false;

    bool operator==(const SplitSettings&) const = default;
};

Pass splitComposites(SplitSettings settings);

} // namespace dg::passes
