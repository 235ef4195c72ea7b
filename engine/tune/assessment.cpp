#include "engine/tune/assessment.h"

#include "engine/support/text.h"
#include "engine/tune/auto_cure.h"

namespace dg {
namespace {

using enum Answer::Status;

/// Ends the sentence "the NPU's scratch is not known".
std::string whyScratchIsUnknown(const Flow& flow) {
    if (flow.vendorTool && flow.vendorTool->report) return fmt::format("until {} has run", flow.vendorTool->name);
    return flow.delegation.convertedSuffix.empty() ? "for this target" : "without the converted files";
}

Answer checkFit(const Findings& findings, std::optional<NpuMemory> npu) {
    if (!findings.deployment) return {Unknown, capitalized(findings.deployment.error().what()) + "."};
    const Compilation& compilation = *findings.compilation;
    const MemoryUse memory = *findings.memory(npu);
    const int64_t budget = compilation.recipe.memoryBudget;
    const std::string needed = capitalized(neededMemoryText(memory));
    if (budget == 0) return {Unknown, needed + ", and no memory budget is set."};
    if (const auto over = overBudget(memory, budget)) return {No, capitalized(*over) + "."};
    if (npu || compilation.partitioning().partitions.empty())
        return {Yes, fmt::format("{} of the budget's {}.", needed, byteSize(budget))};

    return {Unknown, fmt::format("{} of the budget's {}, but the NPU's scratch is not known {}.", needed,
                                 byteSize(budget), whyScratchIsUnknown(compilation.flow))};
}

} // namespace

Assessment assess(const Findings& findings, Answer right, std::optional<NpuMemory> npu) {
    return {.right = std::move(right),
            .fast = {Unknown, "Delegraph does not estimate the time of an inference."},
            .fits = checkFit(findings, npu),
            .cure = cureSentence(*findings.compilation)};
}

} // namespace dg
