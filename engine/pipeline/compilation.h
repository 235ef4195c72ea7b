#pragma once

#include "engine/frontends/model.h"
#include "engine/partition/partitioner.h"
#include "engine/pipeline/recipe.h"
#include "engine/quantize/annotate.h"
#include "engine/targets/target.h"

namespace dg {

struct Artifact {
    /// "partition_0.tflite"
    std::string fileName;
    Bytes bytes;
};

/// What is known after a step. The parts are immutable, and shared with the steps before and after.
struct State {
    GraphPtr graph;
    std::shared_ptr<const Statistics> statistics;
    std::shared_ptr<const Annotations> annotations;
    AnalyzedGraphPtr analyzed;
    std::shared_ptr<const Partitioning> partitioning;
    /// One for each partition.
    std::shared_ptr<const std::vector<Artifact>> artifacts;
    /// Empty unless the program takes or returns codes.
    passes::Boundary boundary;
    Warnings warnings;
};

struct Step {
    Phase phase = Phase::Import;
    std::string name, summary;
    bool optional = false, skipped = false;
    /// What it did, in a few words: "52 rewrites", "4 samples". Empty when it changed nothing.
    std::string outcome;
    PassLog log;
    State state;
    double seconds = 0;
    /// The part of the recipe that it depends on, besides what earlier steps do.
    std::string fingerprint;
};
using StepPtr = std::shared_ptr<const Step>;

struct Compilation {
    /// At the recipe's shapes.
    ModelPtr model;
    Recipe recipe;
    Target target;
    Flow flow;
    /// With the defaults filled in.
    OptionValues options;
    std::vector<StepPtr> steps;
    /// Without the steps that were reused.
    double seconds = 0;

    /// The model as it was given.
    ModelPtr opened;
    /// The samples that the scales come from; empty for the model's example input.
    Path calibration;

    /// Its graph is the finished program, whose partitions were read back from the artifacts.
    const State& result() const { return steps.back()->state; }
    const Partitioning& partitioning() const { return *result().partitioning; }
    /// Null if there is no such step.
    const Step* step(std::string_view name) const;
    /// The last step of this phase or an earlier one.
    const Step& upTo(Phase phase) const;
    /// Those of the steps, and those about parts of the recipe that no step read.
    Warnings warnings() const;
    /// Rejects a compilation whose ranges are placeholders, and says why they are.
    void requireRealRanges() const;
};
using CompilationPtr = std::shared_ptr<const Compilation>;

/// The name of the step that groups ops into partitions.
constexpr std::string_view kPartitionStep = "partition";

/// The heading that a phase's steps are listed under.
std::string phaseTitle(Phase phase);

/// The first step of any compilation of this model.
StepPtr importStep(const Model& model);

/// A pure function of the model and the recipe. Steps of `previous` that the change does not affect are reused.
Result<CompilationPtr> compile(const ModelPtr& model, const Recipe& recipe, const CompilationPtr& previous = nullptr,
                               const Job& job = {});
/// For a target that is not listed, in place of the recipe's.
Result<CompilationPtr> compileFor(const Target& target, const ModelPtr& model, const Recipe& recipe,
                                  const CompilationPtr& previous = nullptr, const Job& job = {});

} // namespace dg
