#pragma once

#include "engine/targets/lowering.h"
#include "engine/targets/target.h"

// NXP's Neutron NPU. Patterns and limits are those of the NXP backend in ExecuTorch 1.5.
namespace dg::neutron {

Target imxrt700();

QuantScheme quantScheme();
/// Each op's rules and emitter.
const SupportTable& supportTable();
RuleBook ruleBook(const Options& options);

Pass isolateLeadingViews();
Pass isolateTrailingOps();
Pass foldTransposeIntoWeights();

extern const Dialect kTflite;

} // namespace dg::neutron
