#pragma once

#include "engine/cost/vendor_cache.h"
#include "engine/search/amounts.h"
#include "engine/tune/assessment.h"

// The time and the memory of a recipe by the vendor's tool, under the settings that suit the budgets best.
namespace dg {

struct Price {
    /// Its noise is unset.
    Amounts amounts;
    CostFigures figures;
    Answer fast, fits;
    /// Absent where the recipe's own settings do best.
    std::optional<VendorSetting> setting = std::nullopt;
    /// Under the recipe's own settings.
    Amounts withoutSetting = {};
    /// The NPU's SRAM under the setting that takes the least, if the others were tried.
    std::optional<double> leastNpuBytes = std::nullopt;
    std::vector<std::string> notes = {};
};

/// Compiles the same recipe with these options more.
using Recompile = std::function<CompilationPtr(const OptionValues&)>;

/// Other settings are tried only against a memory budget, and only where a budget is missed or `triesAll` is set.
Price priceOf(const Recompile& compileWith, bool triesAll, const ToolSettings& tools, VendorCache& cache,
              const Job& job);

} // namespace dg
