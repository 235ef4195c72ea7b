#include "engine/quantize/annotate.h"

#include "engine/ops/edge/edge.h"
#include "engine/support/disjoint_sets.h"

#include "engine/quantize/equalized.h"
#include "engine/quantize/scales.h"
#include "engine/quantize/unbounded.h"

#include <algorithm>

namespace dg {
namespace {

/// A result that fills less of its operand's range than this would lose three bits by sharing its scale.
constexpr float kNarrowShare = 1.0F / 8;

std::vector<QuantPattern> patternsFor(const Graph& graph, const QuantScheme& scheme, const Statistics& statistics) {
    const auto widthOf = [&](Value value) {
        const auto found = statistics.histograms.find(value);
        const Range range = found == statistics.histograms.end() ? Range() : found->second.range();
        return std::max(range.max, 0.0F) - std::min(range.min, 0.0F);
    };
    std::vector<QuantPattern> patterns = scheme.patternsOf(graph);
    for (const Node& node : graph.nodes) {
        if (patterns[node.id].rescalesIfNarrow && widthOf(node.output()) < kNarrowShare * widthOf(node.input(0)))
            patterns[node.id].role = Role::Observed;
        if (restoresChannels(graph, node)) patterns[node.id].role = Role::Float;
    }
    return patterns;
}

/// Walks the graph in order, giving each tensor that must be quantized a slot, and joining slots that share a scale.
class Annotator {
public:
    Annotator(const Graph& graph, const QuantScheme& scheme, const Statistics& statistics, const Cures& cures)
        : m_graph(graph), m_scheme(scheme), m_uses(graph), m_patterns(patternsFor(graph, scheme, statistics)) {
        for (const Node& node : graph.nodes) {
            Annotations::Plan& plan = m_plans.emplace_back();
            plan.operands.assign(node.inputs.size(), kNoGroup);
            plan.results.assign(node.outputs.size(), kNoGroup);
        }
        for (const auto& [id, cure] : cures) {
            m_patterns[id].perChannel |= cure.perChannel;
            m_plans[id].hasNarrowWeights = cure.narrow && scheme.narrowWeights;
            if (cure.inFloat) leaveInFloat(graph.node(id));
        }
        for (const NodeId id : opsOnUnboundedValues(graph, statistics)) {
            m_plans[id].isUnbounded = !m_plans[id].curedToFloat;
            m_plans[id].curedToFloat = true;
        }
    }

    Annotations run() {
        for (const Node& node : m_graph.nodes) {
            const auto isCured = [&](NodeId id) { return id != Uses::kReturned && m_plans[id].curedToFloat; };
            if (isCured(node.id)) continue;
            if (node.is(kInput) && !std::ranges::all_of(m_uses.of(node.output()), isCured))
                quantizeResults(node, /*needed=*/true);
            else if (isCompute(node) && m_plans[node.id].pattern.role == Role::Float) visit(node);
        }
        for (const Node& node : m_graph.nodes)
            if (node.is(edge::kStore)) shareAcrossCalls(node);
        return collect();
    }

private:
    struct Slot {
        Value value;
        QuantPtr fixed;
        /// Whether anything but a JoinsNeighbours op needs it.
        bool needed = false;
        CodeKind codes = CodeKind::OfActivation;
    };

    /// State that is read and stored at one scale can stay in codes between calls.
    void shareAcrossCalls(const Node& store) {
        const Value state = store.input(0);
        const int stored = resultSlot(store.input(1));
        if (!m_graph.producer(state).is(edge::kState) || !m_slotOf.contains(state) || stored == kNoGroup) return;
        const int read = m_slotOf.at(state);
        if (m_slots[m_sets.find(read)].fixed || m_slots[m_sets.find(stored)].fixed) return;
        m_plans[state.node].results[0] = read;
        m_sets.join(read, stored);
    }

    void leaveInFloat(const Node& node) {
        m_plans[node.id].curedToFloat = true;
        if (const Node* activation = fusedInto(node)) {
            m_plans[node.id].fused = activation->id;
            m_plans[activation->id].curedToFloat = true;
        }
    }

    void visit(const Node& node) {
        QuantPattern pattern = m_patterns[node.id];
        if (pattern.role == Role::Weighted && !hasConstantWeights(node)) pattern.role = Role::Observed;
        const auto inFloat = [&](Value input) { return resultSlot(input) == kNoGroup; };
        if (pattern.role == Role::FollowsInput && std::ranges::all_of(node.inputs, inFloat)) return;
        if (pattern.role == Role::Float || node.inputs.empty()) return;

        Annotations::Plan& plan = m_plans[node.id];
        plan.pattern = pattern;
        const bool needed = pattern.role != Role::JoinsNeighbours;
        for (size_t i = 0; i < node.inputs.size(); ++i) {
            const bool isWeight = pattern.role == Role::Weighted && i != edge::weightedOperands(node).input;
            if (!node.inputs[i] || isWeight || !isFloat(m_graph.type(node.inputs[i]).dtype)) continue;
            if (i == 0 && !pattern.whyOperandsAreMissed.empty()) continue;
            const bool symmetric = i >= pattern.firstSymmetric;
            plan.operands[i] = symmetric ? newSlot(node.inputs[i], /*needed=*/true) : slotOf(node.inputs[i], needed);
            if (pattern.centresOperands) m_slots[plan.operands[i]].codes = CodeKind::Centred;
            if (symmetric) m_slots[plan.operands[i]].codes = CodeKind::OfWeight;
            if (i > 0 && pattern.takesExactConstants) m_slots[plan.operands[i]].codes = CodeKind::Exact;
        }

        if (const Node* activation = fusedInto(node); activation && !m_plans[activation->id].curedToFloat) {
            plan.fused = activation->id;
            m_plans[activation->id].pattern.role = Role::Observed;
            return quantizeResults(*activation, /*needed=*/true);
        }
        quantizeResults(node, needed);
        if (pattern.fixedResult && plan.results[0] != kNoGroup) m_slots[plan.results[0]].fixed = pattern.fixedResult;
        if (pattern.role != Role::Observed && pattern.role != Role::Weighted) shareScale(plan);
    }

    const Node* fusedInto(const Node& node) const {
        const bool isLayer = m_patterns[node.id].role == Role::Weighted && hasConstantWeights(node);
        const bool isSum = m_patterns[node.id].role == Role::Observed && m_patterns[node.id].takesActivation;
        const Node* user = isLayer || isSum ? m_uses.onlyUser(node.output()) : nullptr;
        return user && m_scheme.fuses(node, *user) ? user : nullptr;
    }

    bool hasConstantWeights(const Node& node) const {
        const auto at = edge::weightedOperands(node);
        const Value weight = node.input(at.weight), bias = node.input(at.bias);
        if (!m_graph.producer(weight).is(kConstant) || m_graph.type(weight).count() == 0) return false;
        if (!bias) return true;
        const int64_t channels = at.channels;
        const Shape& shape = m_graph.type(bias).shape;
        return m_graph.producer(bias).is(kConstant) && (shape == Shape{channels} || shape == Shape{1, channels});
    }

    /// A fixed scale is kept only if all operands have it. Otherwise it would clip the others, so it is requantized.
    void shareScale(Annotations::Plan& plan) {
        const auto fixedOf = [&](int slot) { return slot == kNoGroup ? nullptr : m_slots[m_sets.find(slot)].fixed; };
        const bool uniform = !plan.pattern.leavesRange && std::ranges::all_of(plan.operands, [&](int slot) {
            const QuantPtr mine = fixedOf(slot), first = fixedOf(plan.operands.front());
            return mine && first && *mine == *first;
        });
        int common = kNoGroup;
        for (auto* slots : {&plan.operands, &plan.results}) {
            for (int& slot : *slots) {
                if (slot == kNoGroup) continue;
                if (fixedOf(slot) && !uniform) slot = newSlot(m_slots[slot].value, /*needed=*/true);
                if (common == kNoGroup) common = slot;
                m_sets.join(common, slot);
            }
        }
    }

    void quantizeResults(const Node& node, bool needed) {
        for (const Value result : node.results())
            if (isFloat(m_graph.type(result).dtype) && !m_uses.of(result).empty())
                m_plans[node.id].results[result.index] = slotOf(result, needed);
    }

    int resultSlot(Value value) const { return m_plans[value.node].results[value.index]; }

    int slotOf(Value value, bool needed) {
        if (m_graph.producer(value).is(kConstant)) return newSlot(value, needed);
        if (!m_slotOf.contains(value)) m_slotOf[value] = newSlot(value, needed);
        m_slots[m_slotOf[value]].needed |= needed;
        return m_slotOf[value];
    }

    int newSlot(Value value, bool needed) {
        m_slots.push_back({value, nullptr, needed});
        return m_sets.add();
    }

    Annotations collect() {
        Annotations result;
        std::vector<int> groupOf(m_slots.size(), kNoGroup);
        for (int slot = 0; slot < std::ssize(m_slots); ++slot) {
            int& group = groupOf[m_sets.find(slot)];
            if (!m_slots[slot].needed || group != kNoGroup) continue;
            group = static_cast<int>(result.groups.size());
            const QuantPtr& fixed = m_slots[m_sets.find(slot)].fixed;
            result.groups.push_back({.quant = fixed, .fixed = fixed != nullptr});
        }
        for (int slot = 0; slot < std::ssize(m_slots); ++slot) {
            groupOf[slot] = groupOf[m_sets.find(slot)];
            if (groupOf[slot] == kNoGroup) continue;
            ScaleGroup& group = result.groups[groupOf[slot]];
            group.members.push_back(m_slots[slot].value);
            group.codes = std::max(group.codes, m_slots[slot].codes);
        }
        for (NodeId id = 0; id < std::ssize(m_plans); ++id) {
            const Value layerResult{m_plans[id].fused < 0 ? id : m_plans[id].fused, 0};
            if (m_slotOf.contains(layerResult)) m_plans[id].layerGroup = groupOf[m_slotOf.at(layerResult)];
        }
        result.plans = std::move(m_plans);
        for (Annotations::Plan& plan : result.plans)
            for (auto* slots : {&plan.operands, &plan.results})
                for (int& slot : *slots)
                    if (slot != kNoGroup) slot = groupOf[slot];
        return result;
    }

    const Graph& m_graph;
    const QuantScheme& m_scheme;
    Uses m_uses;
    std::vector<QuantPattern> m_patterns;
    std::vector<Annotations::Plan> m_plans;
    std::vector<Slot> m_slots;
    std::map<Value, int> m_slotOf;
    DisjointSets m_sets;
};

/// For an op that cannot change the width of its codes. Returns whether any group became wide.
bool widenAround(const Annotations::Plan& plan, std::vector<ScaleGroup>& groups) {
    std::vector<int> touched = plan.operands;
    touched.push_back(plan.results.front());
    std::erase(touched, kNoGroup);
    const auto isWide = [&](int group) { return groups[group].cure.wide; };
    if (std::ranges::none_of(touched, isWide) || std::ranges::all_of(touched, isWide)) return false;
    for (const int group : touched) groups[group].cure.wide = true;
    return true;
}

void cureGroups(Annotations& annotations, const Cures& cures) {
    for (const auto& [id, cure] : cures)
        if (const int group = annotations.plans[id].layerGroup; group != kNoGroup)
            annotations.groups[group].cure.add(cure);
    bool spreads = !cures.empty();
    while (spreads) {
        spreads = false;
        for (const Annotations::Plan& plan : annotations.plans)
            if (plan.pattern.keepsWidth && widenAround(plan, annotations.groups)) spreads = true;
    }
}

} // namespace

QuantPtr Annotations::resultQuant(Value value) const {
    const int group = plans[value.node].results[value.index];
    return group == kNoGroup ? nullptr : groups[group].quant;
}

Annotations annotate(const Graph& graph, const QuantScheme& scheme, const Statistics& statistics,
                     const Observer& observer, const Cures& cures) {
    Annotations annotations = Annotator(graph, scheme, statistics, cures).run();
    cureGroups(annotations, cures);
    chooseScales(annotations, graph, scheme, statistics, observer);
    return annotations;
}

} // namespace dg
