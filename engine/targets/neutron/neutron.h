#pragma once

#include "engine/formats/pte/payloads.h"
#include "engine/targets/lowering.h"
#include "engine/targets/target.h"

// NXP's Neutron NPU. Patterns and limits are those of the NXP backend in ExecuTorch 1.5.
namespace dg::neutron {

Target imxrt700();

constexpr int64_t kLargestWindow = 4096;

struct PatternSettings {
    /// Hardswish, prelu and pads stay whole.
    bool preservesOps = true;
    /// What NXP's quantizer overlooks is overlooked here too.
    bool keepsGaps = true;

    bool operator==(const PatternSettings&) const = default;
};

struct RuleSettings {
    bool allowsNoOpPartitions = false;

    bool operator==(const RuleSettings&) const = default;
};

std::vector<Remedy> remedies(const PatternSettings& patterns);
ExecuTorchScript script(const Options& options);

QuantScheme quantScheme(const PatternSettings& settings);
QuantPattern patternOf(const Node& node);
/// Whether NXP's converter can merge it into the layer before it.
bool isFusable(const Node& activation);
/// The imported op, if NXP's quantizer has no pattern for it though it has one for its edge op.
const Origin* aliasWithoutPattern(const Graph& graph, const Node& node);
/// Each op's rules and emitter.
const SupportTable& supportTable();
RuleBook ruleBook(const RuleSettings& settings);

// transformer_remedies.cpp
Pass splitNorms();
Pass geluAsSigmoid();
Pass splitAttention();

Pass isolateLeadingViews();
Pass isolateTrailingOps();
Pass foldTransposeIntoWeights();
Pass stampPartition();

extern const Dialect kTflite;

NpuModel roofline();

} // namespace dg::neutron
