#include "engine/cost/deployment.h"
#include "engine/passes/portable_forms.h"
#include "engine/quantize/calibrate.h"
#include "engine/support/text.h"

#include <algorithm>

namespace dg {

pte::Plan deploymentOf(const Compilation& compilation) {
    for (const Node& node : compilation.result().graph->nodes)
        if (std::ranges::any_of(node.outputs, [](const Type& type) { return !isKnown(type.shape); }))
            reject("the size of {} depends on the data, so memory cannot be planned", node.name);
    GraphPtr program = passes::inPortableForms(compilation.result().graph);
    if (compilation.flow.plan.kernels != pte::KernelSet::Portable) {
        const auto& statistics = compilation.result().statistics;
        program = passes::clampedForCortexM(program, /*inputsMayBeMasks=*/!statistics || !statistics->masked.empty());
    }
    return pte::planOf(program, compilation.model->signature, compilation.flow.plan);
}

std::optional<CostFigures> costOf(const Compilation& compilation, const VendorRun& vendor) {
    const auto plan = catchRejection([&] { return deploymentOf(compilation); });
    if (!plan) return std::nullopt;
    Profile profile = profileOf(compilation, *plan, vendor);
    if (!vendor.partitions.empty()) measureFlash(profile, compilation, *plan, vendor);
    return profile.figures();
}

std::string neededMemoryText(const MemoryUse& memory) {
    if (!memory.npu) return "the arena takes " + byteSize(memory.arenaBytes);
    std::vector<std::string> parts{"the arena", "the scratch"};
    if (memory.npu->fastScratchBytes > 0) parts.emplace_back("the fast scratch");
    if (memory.sramWeightBytes() > 0) parts.emplace_back("the weights");
    return fmt::format("{} and {} take {}", join(std::span(parts).first(parts.size() - 1), ", "), parts.back(),
                       byteSize(memory.neededBytes()));
}

std::optional<std::string> overBudget(const MemoryUse& memory, int64_t budget) {
    if (budget == 0 || memory.neededBytes() <= budget) return std::nullopt;
    return fmt::format("{}, which is {} over the budget", neededMemoryText(memory),
                       byteSize(memory.neededBytes() - budget));
}

} // namespace dg
