#include "engine/tune/comparison.h"

#include "engine/ir/text_form.h"

#include <algorithm>

namespace dg {
namespace {

/// The module, the kind of op, and how many of that kind came before it there.
using PairingKey = std::tuple<std::string, std::string, int>;
using KeyedOps = std::vector<std::pair<PairingKey, ImportedOp>>;

/// An op is on the CPU if any part of it is.
std::map<OriginId, ImportedOp::Place> placesOf(const Partitioning& partitioning) {
    using enum ImportedOp::Place;
    std::map<OriginId, ImportedOp::Place> places;
    for (const Node& node : partitioning.graph().nodes)
        for (const OriginId origin : node.origins)
            if (isCompute(node) && places[origin] != Cpu) places[origin] = partitioning.accepted(node) ? Npu : Cpu;
    return places;
}

std::vector<std::string> settingsOf(const Graph& graph, const Node& node) {
    std::vector<std::string> settings;
    for (const Value input : node.inputs)
        if (input && graph.producer(input).is(kConstant))
            settings.push_back("w " + shapeLabel(graph.type(input).shape));
    for (const Attr& attr : node.attrs)
        if (!std::holds_alternative<GraphPtr>(attr.value)) settings.push_back(attr.name + "=" + toText(attr.value));
    return settings;
}

KeyedOps importedOpsOf(const Compilation& compilation) {
    auto places = placesOf(compilation.partitioning());
    const Graph& graph = *compilation.model->graph;
    KeyedOps ops;
    std::map<std::pair<std::string, std::string>, int> seen;
    for (const Node& node : graph.nodes) {
        if (!isCompute(node) || !node.sourceTensor) continue;
        const OriginId id = node.sourceTensor.origin;
        const Origin& origin = graph.origin(id);
        const std::string name = origin.module.empty() ? origin.name : origin.name + " in " + origin.module;
        const int earlier = seen[{origin.module, origin.op}]++;
        ops.emplace_back(PairingKey(origin.module, origin.op, earlier),
                         ImportedOp{id, name, places[id], node.type(), settingsOf(graph, node)});
    }
    return ops;
}

ImportedOp withoutSettingsOf(ImportedOp op, const ImportedOp& other) {
    std::erase_if(op.settings,
                  [&](const std::string& setting) { return std::ranges::count(other.settings, setting) > 0; });
    return op;
}

bool isAlike(const ImportedOp& left, const ImportedOp& right) {
    return left.place == right.place && left.type == right.type && left.settings == right.settings;
}

} // namespace

Figures figuresToCompare(const WhatIf& whatIf, Evaluator& evaluator, const Job& job) {
    Measures measures{.fileBytes = true, .accuracyOn = Probe(), .cost = true};
    if (const auto simulated = catchRejection([&] { return evaluator.evaluate(whatIf, measures, job); }))
        return *simulated;
    measures.accuracyOn.reset();
    return evaluator.evaluate(whatIf, measures, job);
}

std::vector<TargetTrial> compareTargets(const WhatIf& whatIf, Evaluator& evaluator, const Job& job) {
    const std::vector<std::string> targets = typicalTargets();
    std::vector<TargetTrial> trials;
    for (const std::string& target : targets) {
        job.report("Comparing targets", static_cast<double>(trials.size()) / static_cast<double>(targets.size()));
        const WhatIf moved{retargeted(whatIf.recipe, target), whatIf.calibrationStamp};
        const auto placed = catchRejection([&] { return evaluator.compileTrial(moved, Phase::Partition, job); });
        trials.push_back({target, placed.and_then([&](const CompilationPtr&) {
                              return catchRejection([&] { return figuresToCompare(moved, evaluator, job); });
                          })});
        if (!placed) continue;
        std::vector<Blocker> blockers = blockersOf(**placed, Causes(**placed));
        if (blockers.empty()) continue;
        blockers.front().nodes.clear();
        trials.back().firstBlocker = blockers.front();
    }
    return trials;
}

std::vector<OpDifference> differencesBetween(const Compilation& left, const Compilation& right) {
    const KeyedOps rightOps = importedOpsOf(right);
    std::map<PairingKey, ImportedOp> unpaired(rightOps.begin(), rightOps.end());
    std::vector<OpDifference> differences;
    for (const auto& [key, op] : importedOpsOf(left)) {
        const auto twin = unpaired.extract(key);
        if (!twin) differences.push_back({withoutSettingsOf(op, op), std::nullopt});
        else if (!isAlike(op, twin.mapped()))
            differences.push_back({withoutSettingsOf(op, twin.mapped()), withoutSettingsOf(twin.mapped(), op)});
    }
    for (const auto& [key, op] : rightOps)
        if (unpaired.contains(key)) differences.push_back({std::nullopt, withoutSettingsOf(op, op)});
    return differences;
}

} // namespace dg
