#pragma once

#include "engine/diagram/node_details.h"

// The values that one node gives, with their histogram.
namespace dg {

/// One node's result on one input.
struct TensorValues {
    /// Statistics and the first values. Codes are decoded where the node has a scale.
    DetailSection facts;
    /// Counts of the finite values, in equal bins from `min` to `max`.
    std::vector<int64_t> histogram;
    double min = 0, max = 0;

    /// "▁▂▅█▅▂▁"
    std::string bars() const;
};

/// Runs the diagram's graph. `inputs` are those of the float model.
TensorValues valuesOf(const Diagram& diagram, const Node& node, const Tensors& inputs, const Job& job = {});

} // namespace dg
