#pragma once

#include "engine/passes/pass.h"

// Rewrites that belong to no target, for the targets' flows to list. Each is defined in the file of its name, which
// does not include this one, so a new line here recompiles only the flows.
namespace dg::passes {

Pass normalizeOps();
Pass dropNoOps();
Pass foldConstants();
Pass foldViewPairs();
Pass foldBatchNorm();
Pass batchNormAsConvolution();
Pass splitToSlices();
Pass limitInfinities();
Pass splitGruLayers();

Pass decompose(std::vector<const OpDef*> preserved = {});
Pass addPoolBatches();
Pass splitGroupedConvolutions();
Pass fuseLinearAndAdd();
Pass divisionAsProduct();
Pass moveActivationsBeforeCat(bool (*isFusable)(const Node&));
Pass narrowIndices();
Pass quantizeBiases();
Pass foldWeightMoves();
Pass foldRequantize();
Pass quantizeState();
Pass separateDequantizes();

Pass dropCpuQdq();
Pass centreLayerNorms();

} // namespace dg::passes
