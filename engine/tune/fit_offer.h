#pragma once

#include "engine/tune/evaluator.h"

// What the vendor's setting for the least memory would do for a program that is over its SRAM budget.
namespace dg {

struct FitOffer {
    /// "With optimise=size it takes 354 kB, which fits, and 0.21 ms more."
    std::string sentence() const;
    /// "+0.21 ms"
    std::string price() const;

    /// Those to set.
    OptionValues options;
    CostFigures without, with;
    bool fits = false;
};

/// Nothing unless the SRAM is known to be over the budget, and the target has such a setting.
std::optional<FitOffer> offerToFit(const Compilation& compilation, Evaluator& evaluator, const ToolSettings& tools,
                                   const Job& job);

} // namespace dg
