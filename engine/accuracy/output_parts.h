#pragma once

#include "engine/ir/graph.h"
#include "engine/ir/tensor.h"

// Takes an output apart into the tensors that it is joined from.
namespace dg {

/// The tensors that a model joins into one output, such as a detector's boxes and scores.
struct OutputParts {
    struct Part {
        /// The node that gives it, and the one that joins it with the others.
        NodeId source, join;
    };

    /// Empty if the output is not joined.
    std::vector<Part> parts;
    /// An index into `parts` for each element of the output.
    Ints partAt;
};

/// Looks through the ops that only move elements.
OutputParts partsOf(const Graph& model, Value output);

/// The tensor that the output is flattened from, with the same elements in the same order; or else the output.
Value unflattened(const Graph& model, Value output);

} // namespace dg
