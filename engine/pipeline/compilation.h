#pragma once

#include "engine/frontends/module.h"
#include "engine/pipeline/model_cures.h"
#include "engine/pipeline/recipe.h"
#include "engine/pipeline/step_cache.h"
#include "engine/targets/target.h"

// Compiling: a pure function from a module and a recipe to a list of steps.
namespace dg {

struct Compilation {
    /// The recipe's method, at its shapes.
    ModelPtr model;
    Recipe recipe;
    Target target;
    Flow flow;
    /// With the defaults filled in.
    OptionValues options;
    /// The samples that the scales come from; empty for the model's example input.
    Path calibration;
    /// What those files were when it was compiled; see `stampOfSamples`.
    size_t calibrationStamp = 0;
    /// The cures of the whole model that it has steps for.
    ModelCures cures = {};
    /// How those were chosen, if the recipe left it to us.
    CureChoicePtr cureChoice = nullptr;
    std::vector<StepPtr> steps;
    /// How long compiling took. A step from the cache adds next to nothing.
    double seconds = 0;

    /// Its graph is the finished program, whose partitions were read back from the artifacts.
    const State& result() const { return steps.back()->state; }
    const Partitioning& partitioning() const { return *result().partitioning; }
    /// Null if there is no such step. A name is for what the user has typed, or what a flow lists.
    const Step* step(StepKind kind) const;
    const Step* step(std::string_view name) const;
    /// The last step of this phase or an earlier one.
    const Step& upTo(Phase phase) const;
    /// Those of the steps, and those about parts of the recipe that no step read.
    Warnings warnings() const;
    /// Less those that the recipe or the choice of cures has held out.
    SampleSource calibrationSamples() const;
    /// Rejects a compilation whose ranges are placeholders, and says why they are.
    void requireRealRanges() const;
};
using CompilationPtr = std::shared_ptr<const Compilation>;

struct CompileSettings {
    StepCache::Purpose purpose = StepCache::Purpose::Recipe;
    /// A trial that asks only where the ops go need not lower them.
    Phase lastPhase = Phase::Program;
    /// A trial takes the samples as the compilation beside it had them, and not as they are now.
    std::optional<size_t> calibrationStamp = std::nullopt;
    /// What the recipe's cure `auto` stands for. Without this it is no cure at all.
    CureChoicePtr cureChoice = nullptr;
    /// In place of the recipe's: for a test that puts a pass of its own into a flow.
    std::optional<Target> target = std::nullopt;
};

/// Runs only the steps that the cache lacks.
CompilationPtr compile(const Module& module, const Recipe& recipe, StepCache& cache, const Job& job = {},
                       const CompileSettings& settings = {});

/// That of the recipe's target and options, before any remedy or cure.
Flow flowOf(const Recipe& recipe);

/// The first step of any compilation of this model.
StepPtr importStep(const ModelPtr& model);

} // namespace dg
