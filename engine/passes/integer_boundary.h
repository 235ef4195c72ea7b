#pragma once

#include "engine/ir/pass_log.h"

// Programs that take and return codes in place of floats.
namespace dg::passes {

/// The scale of each input and output that is quantized at the model's edge, or null.
struct Boundary {
    std::vector<QuantPtr> inputs, outputs;
};

/// Makes those inputs and outputs integer.
std::pair<GraphPtr, Boundary> useIntegerBoundary(const GraphPtr& graph, PassLog& log);

} // namespace dg::passes
