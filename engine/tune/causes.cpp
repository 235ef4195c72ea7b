#include "engine/tune/causes.h"

#include "engine/ir/op.h"
#include "engine/support/text.h"

#include <algorithm>
#include <cmath>

namespace dg {
namespace {

/// Why a pass that could have replaced the op did not.
std::optional<Cause> nearMissAt(const Compilation& compilation, const Node& op) {
    for (const Pass& pass : compilation.flow.prepare) {
        if (std::ranges::count(pass.restates, op.op) == 0) continue;
        const Step& step = *compilation.step(pass.name);
        if (step.skipped) return Cause{fmt::format("the pass {} is skipped", pass.name)};
        if (const auto miss = std::ranges::find(step.log.nearMisses, op.name, &NearMiss::node);
            miss != step.log.nearMisses.end())
            return Cause{fmt::format("{} declined: {}", pass.name, miss->reason)};
    }
    return std::nullopt;
}

} // namespace

Causes::Causes(const Compilation& compilation) : m_compilation(compilation) {
    const Step* step = compilation.step(StepKind::Annotate);
    if (!step) return;
    m_annotated = &step->state;
    const Graph& graph = *m_annotated->graph;
    const auto patterns = compilation.flow.quantization->patternsOf(graph);
    for (const Node& node : graph.nodes) {
        m_byName[node.name] = &node;
        if (node.sourceTensor) m_byOrigin[node.sourceTensor.origin] = &node;
        else if (!node.is(kConstant) && !node.origins.empty()) m_byOrigin.emplace(node.origins.front(), &node);
        const Node*& root = m_floatRoots.emplace_back();
        if (!isCompute(node) || node.inputs.empty()) continue;
        const Annotations& annotations = *m_annotated->annotations;
        const bool startsFloat = patterns[node.id].role == Role::Float || annotations.plans[node.id].curedToFloat;
        const bool passesFloatOn =
            !annotations.resultQuant(node.output()) || !patterns[node.id].whyOperandsAreMissed.empty();
        if (startsFloat) root = &node;
        else if (passesFloatOn && node.input(0)) root = m_floatRoots[node.input(0).node];
    }
}

const Node* Causes::annotated(const Node& node) const {
    if (m_byName.contains(node.name)) return m_byName.at(node.name);
    for (const OriginId origin : {node.sourceTensor.origin, node.origins.empty() ? -1 : node.origins.front()})
        if (m_byOrigin.contains(origin)) return m_byOrigin.at(origin);
    return nullptr;
}

std::optional<Cause> Causes::leftInFloat(const Node& op) const {
    const Node* before = annotated(op);
    const Node* root = before ? m_floatRoots[before->id] : nullptr;
    if (!root) return std::nullopt;
    const auto& plans = m_annotated->annotations->plans;
    if (const std::string_view why = plans[before->id].pattern.whyOperandsAreMissed; !why.empty())
        return Cause{std::string(why), root};
    if (plans[root->id].isUnbounded)
        return Cause{fmt::format("left in float: {} meets infinities, NaN or a huge filler, which no code stands for",
                                 root == before ? "it" : root->name),
                     root, true};
    if (plans[root->id].curedToFloat)
        return Cause{root == before
                         ? "left in float: the recipe cures it so"
                         : fmt::format("left in float: it follows {}, which the recipe cures so", root->name),
                     root, true};
    if (root == before) return Cause{"left in float: no pattern covers it", root};
    return Cause{fmt::format("left in float: it follows {}, which no pattern covers", root->name), root};
}

std::optional<Cause> Causes::of(const Node& node) const {
    const Partitioning& partitioning = m_compilation.partitioning();
    const OpView op{*partitioning.analyzed, node};
    const Refusals& refusals = partitioning.refusals[node.id];
    if (std::ranges::count(refusals, Level::Override, &Refusal::level) == std::ssize(refusals)) return std::nullopt;
    if (auto miss = nearMissAt(m_compilation, node)) return miss;
    if (!op.cluster()) return leftInFloat(node);
    const bool aboutScales = std::ranges::count(refusals, Topic::Scales, &Refusal::topic) > 0;
    const auto provenance =
        aboutScales && op.quant(0) ? scaleOf(op.graph(), op.graph().producer(op.source(0))) : std::nullopt;
    if (!provenance) return std::nullopt;
    if (provenance->sharedThrough.empty())
        return Cause{fmt::format("its operand's scale is {}", provenance->decidedBy)};
    return Cause{fmt::format("its operand's scale is shared through {}", provenance->sharedThrough.front()->name)};
}

ScaleProvenance Causes::provenanceOf(int index) const {
    const Graph& graph = *m_annotated->graph;
    const Annotations& annotations = *m_annotated->annotations;
    const ScaleGroup& group = annotations.groups[index];
    const bool isConstant =
        std::ranges::all_of(group.members, [&](Value member) { return graph.producer(member).is(kConstant); });
    ScaleProvenance provenance{isConstant ? "set by the values of a constant" : "a placeholder"};
    const Node *lowest = nullptr, *highest = nullptr;
    Range widest{INFINITY, -INFINITY};
    for (const Value member : group.members) {
        const Node& node = graph.producer(member);
        provenance.members.push_back(&node);
        if (!m_annotated->statistics->histograms.contains(member)) continue;
        const Range range = m_annotated->statistics->histograms.at(member).range();
        if (range.min < widest.min) lowest = &node;
        if (range.max > widest.max) highest = &node;
        widest = {std::min(widest.min, range.min), std::max(widest.max, range.max)};
    }
    if (lowest && highest)
        provenance.decidedBy = lowest == highest ? fmt::format("set by the range of {}, {:.4g} to {:.4g}", lowest->name,
                                                               widest.min, widest.max)
                                                 : fmt::format("set by {} at {:.4g} and {} at {:.4g}", lowest->name,
                                                               widest.min, highest->name, widest.max);
    if (group.cure.observer && group.cure.observer->kind == Observer::Kind::Typed)
        provenance.decidedBy = fmt::format("typed in the recipe, {:.4g} to {:.4g}", group.cure.observer->typed.min,
                                           group.cure.observer->typed.max);
    for (const Node* member : provenance.members) {
        const Annotations::Plan& plan = annotations.plans[member->id];
        if (plan.pattern.fixedResult == group.quant)
            provenance.decidedBy =
                fmt::format("fixed by the pattern for {}, at {}", member->shortOpName(), member->name);
        if (sharesScales(plan.pattern.role) && plan.results[0] == index) provenance.sharedThrough.push_back(member);
    }
    std::ranges::stable_partition(provenance.sharedThrough, [](const Node* op) { return op->inputs.size() > 1; });
    return provenance;
}

std::optional<ScaleProvenance> Causes::scaleOf(const Graph& graph, const Node& node) const {
    QuantPtr quant = node.type().quant ? node.type().quant : node.sourceTensor.quant;
    if (isQdq(node)) quant = node.attrs.quant();
    if (!m_annotated) return quant ? std::optional(ScaleProvenance{"stored in the model"}) : std::nullopt;
    const Node& source = node.op->has(Dequantizes) ? graph.producer(node.input(0)) : node;
    if (source.is(kConstant))
        return quant ? std::optional(ScaleProvenance{"set by the values of a constant"}) : std::nullopt;
    const int group = groupOf(source);
    const auto& groups = m_annotated->annotations->groups;
    if (group != kNoGroup && (!quant || quant->sameEncoding(*groups[group].quant))) return provenanceOf(group);
    // A node that lowering added, such as a pad, holds its neighbour's codes.
    const auto same =
        std::ranges::find_if(groups, [&](const ScaleGroup& each) { return quant && quant->sameEncoding(*each.quant); });
    return same == groups.end() ? std::nullopt : std::optional(provenanceOf(static_cast<int>(same - groups.begin())));
}

int Causes::groupOf(const Node& node) const {
    const Node* tensor = node.sourceTensor || m_byName.contains(node.name) ? annotated(node) : nullptr;
    if (!tensor) return kNoGroup;
    const auto& plans = m_annotated->annotations->plans;
    // A layer with a fused activation has that one's scale, and one in float may have its user's.
    int group = plans[tensor->id].results[0];
    for (const Node& user : m_annotated->graph->nodes) {
        const auto use = std::ranges::find(user.inputs, tensor->output());
        if (group != kNoGroup || use == user.inputs.end()) continue;
        group = plans[tensor->id].pattern.role == Role::Weighted ? plans[user.id].results[0]
                                                                 : plans[user.id].operands[use - user.inputs.begin()];
    }
    return group;
}

} // namespace dg
