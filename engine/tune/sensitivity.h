#pragma once

#include "engine/tune/evaluator.h"

// The layers that lose most accuracy, each with the cures that were tried on it.
namespace dg {

/// Entries for a recipe's cures, and what compiling and simulating with them showed.
struct CureTrial {
    /// "int16"
    std::string name;
    std::vector<std::string> entries;
    /// At the worst output.
    double gainDb = 0;
    Figures figures;
};

struct SensitiveLayer {
    /// The cheapest that gains nearly as much as the best.
    const CureTrial& offered() const { return trials.front(); }

    std::string node;
    OriginId origin = -1;
    std::vector<CureTrial> trials;
};

struct Sensitivity {
    /// Without any more cures. It has its accuracy.
    Figures figures;
    /// Those that could gain most come first.
    std::vector<SensitiveLayer> layers;
};

constexpr size_t kSensitivitySamples = 8;

/// Leaves each layer and its readers in float in turn, which bounds what any cure can gain there. It then tries the
/// cheaper cures on the first few.
Sensitivity findSensitiveLayers(const Compilation& compilation, Evaluator& evaluator, const Probe& probe,
                                const Job& job = {});

/// The ops and inputs that have a scale of their own, after the step that annotates.
std::vector<const Node*> layersOf(const State& annotated);
/// A result stays in float only if the ops that read it do too, and those that pass its scale on.
std::vector<std::string> curesToFloat(const State& annotated, const Uses& uses, const Node& layer);

/// Without those that it has already.
Recipe withCures(Recipe recipe, const std::vector<std::string>& entries);

} // namespace dg
