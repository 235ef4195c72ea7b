#include "engine/tune/comparison.h"

#include "engine/accuracy/simulation.h"
#include "engine/data/samples.h"
#include "engine/ir/text_form.h"
#include "engine/support/text.h"

#include <algorithm>

namespace dg {
namespace {

const std::vector<std::string> kFigureNames{"Partitions", "CPU ops", "NPU MACs", "To copy", "Files", "SQNR"};

std::vector<std::string> figureCells(const Compilation& compilation, const Job& job) {
    const Figures figures = figuresOf(compilation.partitioning());
    int64_t bytes = 0;
    for (const PartitionSummary& partition : summarize(compilation).partitions)
        bytes += std::ssize(partition.artifact->bytes);
    const auto simulation = catchRejection(
        [&] { return simulate(compilation, defaultInputs(*compilation.model), false, job.withoutProgress()); });
    return {std::to_string(figures.partitions),
            std::to_string(figures.cpuOps),
            figures.macShare(),
            byteSize(figures.boundaryBytes),
            byteSize(bytes),
            simulation ? decibels(simulation->worstOutputDb()) : "not simulated"};
}

struct ImportedOp {
    OriginId origin;
    std::string key, name, side, type;
    std::vector<std::string> settings;
};

std::vector<ImportedOp> opsOf(const Compilation& compilation) {
    const Partitioning& partitioning = compilation.partitioning();
    std::map<OriginId, std::string> sides;
    for (const Node& node : partitioning.graph().nodes)
        for (const OriginId origin : node.origins)
            if (isCompute(node) && sides[origin] != "CPU") sides[origin] = partitioning.accepted(node) ? "NPU" : "CPU";
    const Graph& graph = *compilation.model->graph;
    std::vector<ImportedOp> ops;
    std::map<std::string, int> seen;
    for (const Node& node : graph.nodes) {
        if (!isCompute(node) || !node.sourceTensor) continue;
        const Origin& origin = graph.origin(node.sourceTensor.origin);
        const std::string kind = origin.module + "\n" + origin.op;
        ImportedOp op{node.sourceTensor.origin, fmt::format("{}\n{}", kind, seen[kind]++),
                      origin.module.empty() ? origin.name : origin.name + " in " + origin.module,
                      sides[node.sourceTensor.origin], typeLabel(node.type())};
        for (const Value input : node.inputs)
            if (input && graph.producer(input).is(kConstant))
                op.settings.push_back("w " + shapeLabel(graph.type(input).shape));
        for (const Attr& attr : node.attrs)
            if (!std::holds_alternative<GraphPtr>(attr.value))
                op.settings.push_back(attr.name + "=" + toText(attr.value));
        ops.push_back(std::move(op));
    }
    return ops;
}

/// Its placement and type, and the settings that `other` lacks.
std::string describe(const ImportedOp* op, const ImportedOp* other) {
    if (!op) return "absent";
    std::vector<std::string> parts{op->side.empty() ? "folded away" : op->side, op->type};
    for (const std::string& setting : op->settings)
        if (other && std::ranges::count(other->settings, setting) == 0) parts.push_back(setting);
    return join(parts, " · ");
}

} // namespace

Table targetTable(const ModelPtr& model, const Recipe& recipe, const Job& job) {
    Table table{kFigureNames};
    table.columns.insert(table.columns.begin(), "Target");
    table.columns.emplace_back("First blocker");
    const auto names = typicalTargets();
    for (const std::string& name : names) {
        job.report("Comparing targets", static_cast<double>(table.rows.size()) / static_cast<double>(names.size()));
        const auto compilation = compile(model, retargeted(recipe, name), nullptr, job.withoutProgress());
        job.checkCancelled();
        auto& row = table.rows.emplace_back(compilation ? figureCells(**compilation, job)
                                                        : std::vector<std::string>(kFigureNames.size()));
        const auto blockers = compilation ? blockersOf(**compilation, Causes(**compilation)) : std::vector<Blocker>();
        row.insert(row.begin(), name);
        row.push_back(!compilation ? compilation.error().what()
                                   : (blockers.empty() ? "" : blockers[0].op + ": " + blockers[0].message));
    }
    return table;
}

Comparison compare(const Compilation& left, const Compilation& right, const std::string& leftTitle,
                   const std::string& rightTitle, const Job& job) {
    Comparison result{{{"Figure", leftTitle, rightTitle}}, {{"Op", leftTitle, rightTitle}}};
    const auto leftCells = figureCells(left, job), rightCells = figureCells(right, job);
    result.figures.rows.push_back({"Target", left.target.name, right.target.name});
    for (size_t i = 0; i < kFigureNames.size(); ++i)
        result.figures.rows.push_back({kFigureNames[i], leftCells[i], rightCells[i]});

    const auto note = [&](const ImportedOp* a, const ImportedOp* b) {
        if (describe(a, b) == describe(b, a)) return;
        result.differences.rows.push_back({(a ? a : b)->name, describe(a, b), describe(b, a)});
        result.origins.emplace_back(a ? a->origin : -1, b ? b->origin : -1);
    };
    const auto leftOps = opsOf(left), rightOps = opsOf(right);
    std::map<std::string_view, const ImportedOp*> unpaired;
    for (const ImportedOp& op : rightOps) unpaired[op.key] = &op;
    for (const ImportedOp& op : leftOps) {
        const auto twin = unpaired.extract(op.key);
        note(&op, twin ? twin.mapped() : nullptr);
    }
    for (const ImportedOp& op : rightOps)
        if (unpaired.contains(op.key)) note(nullptr, &op);
    return result;
}

} // namespace dg
