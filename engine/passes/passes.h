#pragma once

#include "engine/ir/rewriter.h"

// Rewrites that belong to no target. Each is defined in the file of its name.
namespace dg::passes {

Pass normalizeOps();
Pass dropNoOps();
Pass foldConstants();
Pass foldBatchNorm();
Pass splitToSlices();
Pass splitGruLayers();

using KeepWhole = std::function<bool(const Rewriter&, const Node&)>;
Pass decompose(KeepWhole keepWhole = nullptr);
Pass foldWeightMoves();
Pass foldRequantize();
Pass separateDequantizes();

Pass dropCpuQdq();

/// The scale of each input and output that is quantized at the model's edge, or null.
struct Boundary {
    std::vector<QuantPtr> inputs, outputs;
};
/// Makes those inputs and outputs integer.
std::pair<GraphPtr, Boundary> useIntegerBoundary(const GraphPtr& graph, PassLog& log);

/// Applies `pattern` until it changes nothing: for one whose results it may match again.
GraphPtr rewriteRepeatedly(GraphPtr graph, PassLog& log, const Rewriter::Pattern& pattern);
/// Whether the node returns its only operand unchanged.
bool isIdentity(const Node& node, const Type& operand);

} // namespace dg::passes
