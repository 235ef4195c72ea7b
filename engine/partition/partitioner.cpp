#include "engine/partition/partitioner.h"

#include "engine/ops/edge/edge.h"
#include "engine/support/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace dg {
namespace {

std::vector<NodeId> unitOf(const OpView& op) { return op.cluster() ? op.cluster()->members : std::vector{op.node.id}; }

/// Whether a verdict is made at this node. The other members of a cluster follow its op.
bool decides(const OpView& op) {
    return op.cluster() ? op.cluster()->op == op.node.id : isCompute(op.node) || isQdq(op.node);
}

void applyRules(const OpView& op, const RuleBook& book, bool aboutPartition, Refusals& refusals) {
    for (const Rules* rules : {&book.everyOp, &book.ops.at(op.node.op)}) {
        for (const Rule& rule : *rules) {
            if ((rule.level == Level::Partition) != aboutPartition) continue;
            if (Check finding = rule.check(op))
                refusals.push_back({rule.id, rule.level, std::move(*finding), rule.topic, rule.isFinal});
        }
    }
}

Refusal opaqueRefusal(const Node& node) {
    return {"opaque-op",
            Level::Expressible,
            {node.attrs.text("why"), "It is shown with its declared types, but it cannot be delegated or simulated."}};
}

/// What no target takes.
std::optional<Refusal> cpuOnly(const Node& node) {
    if (node.is(kOpaque)) return opaqueRefusal(node);
    if (node.is(edge::kCond))
        return Refusal{
            "control-flow",
            Level::Expressible,
            {"it chooses between two branches while the model runs", "Compute both, and choose with torch.where."}};
    if (node.is(edge::kState) || node.is(edge::kStore))
        return Refusal{"state",
                       Level::Expressible,
                       {node.is(edge::kState) ? "it is a buffer that the model updates, which the CPU keeps"
                                              : "it updates a buffer or an input, which the CPU keeps"}};
    return std::nullopt;
}

Refusal pinRefusal(const OpView& op, const std::string& pin) {
    const char* extent = op.cluster() ? ", with its whole QDQ cluster" : "";
    return {"pinned", Level::Override, {fmt::format("kept on the CPU by the pin '{}'{}", pin, extent)}};
}

void refuse(Partitioning& result, const OpView& op, const Refusals& refusals) {
    for (const NodeId member : unitOf(op)) result.refusals[member] = refusals;
}

/// A node's stage counts the CPU-to-NPU handovers on its longest path to an output. Accepted nodes of one stage can
/// all run together, and a path of that many handovers shows that fewer partitions cannot do.
std::vector<int> stagesOf(const Partitioning& verdicts) {
    const Graph& graph = verdicts.graph();
    std::vector<int> stages(graph.nodes.size());
    for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
        if (const Cluster* cluster = verdicts.analyzed->clusters.of(node->id); cluster && cluster->op == node->id)
            for (const NodeId member : cluster->members) stages[member] = stages[node->id];
        for (const Value input : node->inputs) {
            if (!input) continue;
            const bool handover = verdicts.accepted(*node) && !verdicts.accepted(graph.producer(input));
            stages[input.node] = std::max(stages[input.node], stages[node->id] + (handover ? 1 : 0));
        }
    }
    return stages;
}

void group(Partitioning& result) {
    const Graph& graph = result.graph();
    const std::vector<int> stages = stagesOf(result);
    int count = 0;
    for (const Node& node : graph.nodes)
        if (result.accepted(node)) count = std::max(count, stages[node.id] + 1);

    result.partitions.assign(count, {});
    result.partitionOf.assign(graph.nodes.size(), Partitioning::kCpu);
    result.partitionsBefore.resize(graph.nodes.size());
    for (const Node& node : graph.nodes) {
        const bool accepted = result.accepted(node);
        result.partitionsBefore[node.id] = count - stages[node.id] - (accepted ? 1 : 0);
        if (!accepted) continue;
        result.partitionOf[node.id] = result.partitionsBefore[node.id];
        result.partitions[result.partitionOf[node.id]].push_back(node.id);
    }
}

bool refuseUnsuited(Partitioning& result, const RuleBook& book) {
    bool refusedAny = false;
    for (const std::vector<NodeId>& members : result.partitions) {
        if (!result.assumed.empty() && std::ranges::any_of(members, [&](NodeId id) { return result.assumed[id]; }))
            continue;
        std::vector<NodeId> ops = members;
        std::erase_if(ops, [&](NodeId id) { return !isCompute(result.graph().node(id)); });
        for (const NodeId id : members) {
            const OpView op{*result.analyzed, result.graph().node(id), ops};
            Refusals refusals;
            if (decides(op)) applyRules(op, book, /*aboutPartition=*/true, refusals);
            if (refusals.empty()) continue;
            refuse(result, op, refusals);
            refusedAny = true;
        }
    }
    return refusedAny;
}

bool anyMatches(const std::string& pin, const Graph& graph, const std::vector<NodeId>& nodes) {
    return std::ranges::any_of(nodes, [&](NodeId id) { return pinMatches(pin, graph, graph.node(id)); });
}

/// Waives the hardware's rules for an op that breaks no others.
bool force(Partitioning& result, const OpView& op, Refusals& refusals) {
    if (!canBeForced(refusals)) return false;
    result.warnings.push_back(Warning::at(
        op.node, Warning::Kind::Forced,
        fmt::format("{} is forced past a limit of the hardware: {}. The vendor's compiler or the NPU may refuse it.",
                    op.node.name,
                    join(refusals, "; ", [](const Refusal& refusal) { return refusal.finding.message; }))));
    result.forced[op.node.id] = std::exchange(refusals, {});
    return true;
}

/// A pin keeps its whole cluster.
void judgeConversionsAlone(Partitioning& result, const RuleBook& rules) {
    const auto analyzed = std::make_shared<AnalyzedGraph>(*result.analyzed);
    result.analyzed = analyzed;
    for (const Cluster& cluster : analyzed->clusters.all()) {
        const Refusals& refusals = result.refusals[cluster.op];
        if (refusals.empty() || refusals.front().level == Level::Override || isQdq(result.graph().node(cluster.op)))
            continue;
        analyzed->clusters.dissolve(cluster);
        for (const NodeId member : cluster.members) {
            if (!isQdq(result.graph().node(member))) continue;
            const OpView op{*analyzed, result.graph().node(member)};
            if (!rules.ops.contains(op.node.op)) continue;
            result.refusals[member].clear();
            applyRules(op, rules, /*aboutPartition=*/false, result.refusals[member]);
        }
    }
}

void drop(Partitioning& result, const std::string& pin) {
    bool found = false;
    for (const std::vector<NodeId>& members : result.partitions) {
        if (!anyMatches(pin, result.graph(), members)) continue;
        found = true;
        for (const NodeId id : members)
            result.refusals[id].push_back({"dropped",
                                           Level::Override,
                                           {fmt::format("its partition is dropped by the override '{}'", pin)},
                                           Topic::DroppedPartition});
    }
    if (!found)
        result.warnings.push_back(
            {Warning::Kind::Pin, fmt::format("No partition holds '{}', so none is dropped for it.", pin)});
}

} // namespace

bool Partitioning::accepted(const Node& node) const {
    return (isCompute(node) || isQdq(node)) && refusals[node.id].empty();
}

Partitioning checkOps(AnalyzedGraphPtr analyzed, const RuleBook& rules, const Pins& pins) {
    Partitioning result{.analyzed = std::move(analyzed)};
    Pins idle = pins;
    const Graph& graph = result.graph();
    result.refusals.resize(graph.nodes.size());
    for (const Node& node : graph.nodes) {
        const OpView op{*result.analyzed, node};
        if (!decides(op)) continue;
        Refusals refusals;
        for (const std::string& pin : pins.cpu) {
            if (!anyMatches(pin, graph, unitOf(op))) continue;
            refusals.push_back(pinRefusal(op, pin));
            std::erase(idle.cpu, pin);
        }
        if (const auto refusal = cpuOnly(node)) refusals.push_back(*refusal);
        else if (rules.ops.contains(node.op)) applyRules(op, rules, /*aboutPartition=*/false, refusals);
        else refusals.push_back(rules.unsupported(op));
        for (const std::string& pin : pins.forced) {
            const bool canBeLowered = rules.ops.contains(node.op) && anyMatches(pin, graph, unitOf(op));
            if (canBeLowered && (result.forced.contains(node.id) || force(result, op, refusals)))
                std::erase(idle.forced, pin);
        }
        refuse(result, op, refusals);
    }
    if (rules.convertsForTheCpu) judgeConversionsAlone(result, rules);
    for (const std::string& pin : idle.cpu)
        result.warnings.push_back(
            {Warning::Kind::Pin, fmt::format("The pin '{}' matches no op, so it has no effect.", pin)});
    for (const std::string& pin : idle.forced)
        result.warnings.push_back(
            {Warning::Kind::Pin,
             fmt::format(
                 "Forcing '{}' has no effect: it matches no op that only the hardware's limits hold back, or the "
                 "vendor's compiler is known to refuse the op.",
                 pin)});
    return result;
}

Partitioning partition(Partitioning verdicts, const RuleBook& rules, const Pins& pins) {
    do group(verdicts);
    while (refuseUnsuited(verdicts, rules));
    for (const std::string& pin : pins.dropped) drop(verdicts, pin);
    return pins.dropped.empty() ? verdicts : partition(std::move(verdicts), rules);
}

} // namespace dg
