#include "engine/report/tables.h"

#include "engine/accuracy/error_sums.h"
#include "engine/report/time_tables.h"
#include "engine/support/text.h"

#include <algorithm>

namespace dg {
namespace {

const std::vector<std::string> kFigureNames{"Partitions", "CPU ops", "NPU MACs",       "To copy",
                                            "Files",      "SQNR",    "Estimated time", "SRAM"};

std::string timeCell(const Figures& figures) {
    if (!figures.cost || !figures.cost->ms) return "unknown";
    return milliseconds(*figures.cost->ms) + (figures.cost->basis == Basis::Rough ? ", rough" : "");
}

std::vector<std::string> figureCells(const Figures& figures) {
    const PlacementFigures& placement = figures.placement;
    return {std::to_string(placement.partitions),
            std::to_string(placement.cpuOps),
            placement.macShare(),
            byteSize(placement.boundaryBytes),
            byteSize(figures.fileBytes.value()),
            figures.accuracy ? decibels(figures.accuracy->sqnrDb) : "not simulated",
            timeCell(figures),
            figures.cost ? byteSize(figures.cost->sramBytes) : "unknown"};
}

std::string sideOfDifference(const std::optional<ImportedOp>& op) {
    if (!op) return "absent";
    constexpr const char* kPlaces[] = {"folded away", "CPU", "NPU"};
    std::vector<std::string> parts{kPlaces[static_cast<size_t>(op->place)], typeLabel(op->type)};
    parts.insert(parts.end(), op->settings.begin(), op->settings.end());
    return join(parts, " · ");
}

} // namespace

Table cpuOpTable(const Findings& findings) {
    const Partitioning& partitioning = findings.compilation->partitioning();
    Table table{{"Node", "Op", "Where", "Why"}};
    for (const Node* node : findings.summary.cpuOps) {
        std::string why =
            join(partitioning.refusals[node->id], "; ", [](const Refusal& refusal) { return refusal.finding.message; });
        if (const auto cause = findings.causes.of(*node)) why += fmt::format(" ({})", cause->message);
        table.rows.push_back(
            {node->name, std::string(node->shortOpName()), whereFrom(partitioning.graph(), *node), why});
    }
    return table;
}

Table partitionTable(const Findings& findings) {
    Table table{{"File", "Size", "Ops", "MACs", "Tensors"}};
    for (const PartitionSummary& partition : findings.summary.partitions)
        table.rows.push_back(
            {partition.artifact->fileName, byteSize(std::ssize(partition.artifact->bytes)),
             std::to_string(partition.ops.size()), roughCount(partition.macs),
             join(partition.inputs, ", ", typeLabel) + " → " + join(partition.outputs, ", ", typeLabel)});
    return table;
}

Table blockerTable(const Findings& findings, const std::vector<RemedyOffer>& offers) {
    Table table{{"Cause", "Ops", "Fixing it"}};
    if (!offers.empty()) table.columns.emplace_back("Remedy");
    table.columns.emplace_back("Why");
    for (const Blocker& blocker : findings.blockers) {
        std::vector<std::string> row{blocker.op, std::to_string(blocker.nodes.size()),
                                     payoffText(findings.placement, blocker)};
        const auto offer =
            std::ranges::find_if(offers, [&](const RemedyOffer& each) { return each.helps(blocker.nodes); });
        if (!offers.empty()) row.push_back(offer == offers.end() ? "" : offer->name);
        row.push_back(blocker.message);
        table.rows.push_back(std::move(row));
    }
    return table;
}

Table remedyTable(const std::vector<RemedyOffer>& offers) {
    Table table{{"Remedy", "Payoff", "SQNR", "In float", "What it does"}};
    for (const RemedyOffer& offer : offers) {
        const auto &before = offer.without.accuracy, &after = offer.with.accuracy;
        table.rows.push_back({offer.name + (offer.chosen ? " (on)" : ""), offer.payoffText(),
                              after ? decibels(before->sqnrDb) + " → " + decibels(after->sqnrDb)
                                    : (isEdgeRemedy(offer.name) ? "the same" : "not simulated"),
                              after ? decibels(*after->floatSqnrDb) : "", offer.summary});
    }
    return table;
}

Table assessmentTable(const Assessment& assessment) {
    Table table{{"Question", "Answer", "Why"}};
    for (const auto& [key, answer] : assessment.answers())
        table.rows.push_back({capitalized(key), answer.word(), answer.message});
    return table;
}

std::string assessmentText(const Assessment& assessment) {
    const std::string cure = assessment.cure.empty() ? "" : fmt::format("Cure: {}\n", assessment.cure);
    return cure + join(assessmentTable(assessment).rows, "", [](const std::vector<std::string>& row) {
               return printable(fmt::format("{}: {}. {}", row[0], row[1], row[2])) + "\n";
           });
}

Table targetTable(const std::vector<TargetTrial>& trials) {
    Table table{kFigureNames};
    table.columns.insert(table.columns.begin(), "Target");
    table.columns.emplace_back("First blocker");
    for (const TargetTrial& trial : trials) {
        std::vector<std::string> row =
            trial.figures ? figureCells(*trial.figures) : std::vector<std::string>(kFigureNames.size());
        row.insert(row.begin(), trial.target);
        if (!trial.figures) row.emplace_back(trial.figures.error().what());
        else row.push_back(trial.firstBlocker ? trial.firstBlocker->op + ": " + trial.firstBlocker->message : "");
        table.rows.push_back(std::move(row));
    }
    return table;
}

Table figureTable(const Comparison& comparison, const std::string& leftTitle, const std::string& rightTitle) {
    if (comparison.left.profile) return profileComparisonTable(comparison, leftTitle, rightTitle);
    Table table{{"Figure", leftTitle, rightTitle}};
    table.rows.push_back({"Target", comparison.left.target, comparison.right.target});
    const auto left = figureCells(comparison.left.figures), right = figureCells(comparison.right.figures);
    for (size_t i = 0; i < kFigureNames.size(); ++i) table.rows.push_back({kFigureNames[i], left[i], right[i]});
    return table;
}

Table differenceTable(const Comparison& comparison, const std::string& leftTitle, const std::string& rightTitle) {
    if (comparison.left.profile) return timeByOpTable(comparison, leftTitle, rightTitle);
    Table table{{"Op", leftTitle, rightTitle}};
    for (const auto& [left, right] : comparison.differences)
        table.rows.push_back({left ? left->name : right->name, sideOfDifference(left), sideOfDifference(right)});
    return table;
}

std::string tableText(const Table& table) {
    const auto widthOf = [](const std::string& text) {
        return std::ranges::count_if(text, [](char c) { return (c & 0xc0) != 0x80; });
    };
    auto lines = table.rows;
    lines.insert(lines.begin(), table.columns);
    std::vector<ptrdiff_t> widths(table.columns.size());
    for (const auto& cells : lines)
        for (size_t i = 0; i < cells.size(); ++i) widths[i] = std::max(widths[i], widthOf(cells[i]));
    std::string text;
    for (const auto& cells : lines) {
        for (size_t i = 0; i < cells.size(); ++i)
            text += printable(cells[i]) + std::string(widths[i] - widthOf(cells[i]) + 2, ' ');
        text.erase(text.find_last_not_of(' ') + 1);
        text += '\n';
    }
    return text;
}

} // namespace dg
