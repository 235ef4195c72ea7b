#pragma once

#include "engine/passes/pass.h"

// Softmax, layer norm and RMS norm as whole ops, for a target that computes each in 32-bit integers.
namespace dg::passes {

/// Most models spell an RMS norm out. This makes each one op.
GraphPtr withRmsNormsJoined(const GraphPtr& graph);

/// Whether the node is one of the three, in a form that can stay whole.
bool hasIntegerForm(const Rewriter& rw, const Node& node);

/// It comes after the other composites are split.
Pass integerNorms();

} // namespace dg::passes
