#include "engine/tune/assessment.h"

#include "engine/support/text.h"

namespace dg {
namespace {

using enum Answer::Status;

std::string capitalized(std::string text) {
    text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
    return text;
}

Answer checkFit(const Compilation& compilation, const Result<pte::Plan>& plan, std::optional<int64_t> scratchBytes) {
    if (!plan) return {Unknown, capitalized(plan.error().what()) + "."};
    MemoryUse memory = plan->memory;
    memory.scratchBytes = scratchBytes;
    const int64_t budget = compilation.recipe.memoryBudget;
    const std::string needed = byteSize(memory.arenaBytes + scratchBytes.value_or(0)),
                      what = scratchBytes ? "The arena and the scratch take" : "The arena takes";
    if (budget == 0) return {Unknown, fmt::format("{} {}, and no memory budget is set.", what, needed)};
    if (const auto over = overBudget(memory, budget)) return {No, capitalized(*over) + "."};
    if (scratchBytes || compilation.partitioning().partitions.empty())
        return {Yes, fmt::format("{} {} of the budget's {}.", what, needed, byteSize(budget))};

    const Flow& flow = compilation.flow;
    const std::string source = flow.vendorTool && flow.vendorTool->figures
                                   ? fmt::format("until {} has run", flow.vendorTool->name)
                               : flow.delegation.convertedSuffix.empty() ? "for this target"
                                                                         : "without the converted files";
    return {Unknown, fmt::format("{} {} of the budget's {}, but the NPU's scratch is not known {}.", what, needed,
                                 byteSize(budget), source)};
}

} // namespace

Assessment assess(const Compilation& compilation, const Result<pte::Plan>& plan, Answer right,
                  std::optional<int64_t> scratchBytes) {
    return {std::move(right),
            {Unknown, "Delegraph does not estimate the time of an inference."},
            checkFit(compilation, plan, scratchBytes)};
}

Assessment assess(const Compilation& compilation, Answer right, std::optional<int64_t> scratchBytes) {
    return assess(compilation, catchRejection([&] { return deploymentOf(compilation); }), std::move(right),
                  scratchBytes);
}

Table assessmentTable(const Assessment& assessment) {
    Table table{{"Question", "Answer", "Why"}};
    for (const auto& [key, answer] : assessment.answers())
        table.rows.push_back({capitalized(key), answer.word(), answer.message});
    return table;
}

std::string assessmentText(const Assessment& assessment) {
    return join(assessmentTable(assessment).rows, "", [](const std::vector<std::string>& row) {
        return printable(fmt::format("{}: {}. {}", row[0], row[1], row[2])) + "\n";
    });
}

} // namespace dg
