#include "engine/cost/deployment.h"
#include "engine/passes/portable_forms.h"
#include "engine/support/text.h"

#include <algorithm>

namespace dg {

pte::Plan deploymentOf(const Compilation& compilation) {
    for (const Node& node : compilation.result().graph->nodes)
        if (std::ranges::any_of(node.outputs, [](const Type& type) { return !isKnown(type.shape); }))
            reject("the size of {} depends on the data, so memory cannot be planned", node.name);
    return pte::planOf(*passes::inPortableForms(compilation.result().graph), compilation.model->signature);
}

std::optional<std::string> overBudget(const MemoryUse& memory, int64_t budget) {
    const int64_t needed = memory.arenaBytes + memory.scratchBytes.value_or(0);
    if (budget == 0 || needed <= budget) return std::nullopt;
    return fmt::format("{} {}, which is {} over the budget",
                       memory.scratchBytes ? "the arena and the scratch take" : "the arena takes", byteSize(needed),
                       byteSize(needed - budget));
}

} // namespace dg
