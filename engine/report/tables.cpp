#include "engine/report/tables.h"

#include "engine/accuracy/simulation.h"
#include "engine/support/text.h"

#include <algorithm>

namespace dg {

Table cpuOpTable(const Compilation& compilation, const Causes& causes) {
    const Partitioning& partitioning = compilation.partitioning();
    Table table{{"Node", "Op", "Where", "Why"}};
    for (const Node* node : summarize(compilation).cpuOps) {
        std::string why =
            join(partitioning.refusals[node->id], "; ", [](const Refusal& refusal) { return refusal.finding.message; });
        if (const auto cause = causes.of(*node)) why += fmt::format(" ({})", cause->message);
        table.rows.push_back(
            {node->name, std::string(node->shortOpName()), whereFrom(partitioning.graph(), *node), why});
    }
    return table;
}

Table partitionTable(const Compilation& compilation) {
    Table table{{"File", "Size", "Ops", "MACs", "Tensors"}};
    for (const PartitionSummary& partition : summarize(compilation).partitions)
        table.rows.push_back(
            {partition.artifact->fileName, byteSize(std::ssize(partition.artifact->bytes)),
             std::to_string(partition.ops.size()), roughCount(partition.macs),
             join(partition.inputs, ", ", typeLabel) + " → " + join(partition.outputs, ", ", typeLabel)});
    return table;
}

Table blockerTable(const Compilation& compilation, const std::vector<Blocker>& blockers,
                   const std::vector<RemedyOffer>& offers) {
    const Figures now = figuresOf(compilation.partitioning());
    Table table{{"Cause", "Ops", "Fixing it", "Remedy", "Why"}};
    for (const Blocker& blocker : blockers) {
        const auto offer =
            std::ranges::find_if(offers, [&](const RemedyOffer& each) { return each.helps(blocker.nodes); });
        table.rows.push_back({blocker.op, std::to_string(blocker.nodes.size()), payoffText(now, blocker.without),
                              offer == offers.end() ? "" : offer->name, blocker.message});
    }
    if (offers.empty()) {
        table.columns.erase(table.columns.begin() + 3);
        for (auto& row : table.rows) row.erase(row.begin() + 3);
    }
    return table;
}

Table remedyTable(const std::vector<RemedyOffer>& offers) {
    Table table{{"Remedy", "Payoff", "SQNR", "In float", "What it does"}};
    for (const RemedyOffer& offer : offers)
        table.rows.push_back(
            {offer.name + (offer.chosen ? " (on)" : ""), payoffText(offer.without, offer.with),
             offer.check ? decibels(offer.check->withoutDb) + " → " + decibels(offer.check->withDb) : "not simulated",
             offer.check ? decibels(offer.check->floatDb) : "", offer.summary});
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
        text.erase(text.find_last_not_of(' ') + 1) += '\n';
    }
    return text;
}

} // namespace dg
