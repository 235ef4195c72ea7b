#pragma once

#include "engine/targets/lowering.h"
#include "engine/targets/target.h"

// NXP's Neutron NPU. Patterns and limits are those of the NXP backend in ExecuTorch 1.5.
namespace dg::neutron {

Target imxrt700();

constexpr int64_t kLargestWindow = 4096;

std::vector<Remedy> remedies(const Options& options);
ExecuTorchScript script(const Options& options);

/// With `keepsGaps`, what NXP's quantizer overlooks is overlooked here too.
QuantScheme quantScheme(const Options& options, bool keepsGaps = true);
QuantPattern patternOf(const Node& node);
/// Whether NXP's converter can merge it into the layer before it.
bool isFusable(const Node& activation);
/// The imported op, if NXP's quantizer has no pattern for it though it has one for its edge op.
const Origin* aliasWithoutPattern(const Graph& graph, const Node& node);
/// Each op's rules and emitter.
const SupportTable& supportTable();
RuleBook ruleBook(const Options& options);

Pass isolateLeadingViews();
Pass isolateTrailingOps();
Pass foldTransposeIntoWeights();
Pass stampPartition();
Pass hoistLayoutChanges();

extern const Dialect kTflite;

} // namespace dg::neutron
