#pragma once

#include "engine/frontends/model.h"
#include "engine/partition/partitioner.h"
#include "engine/passes/integer_boundary.h"
#include "engine/quantize/weights.h"
#include "engine/support/bound_function.h"

// A compilation is a list of steps. Each is immutable, and holds all that is known after it.
namespace dg {

/// The parts of a compilation, in order.
enum class Phase { Import, Prepare, Cure, Calibrate, Quantize, Edge, Partition, Lower, Program };

/// The heading that a phase's steps are listed under.
std::string phaseTitle(Phase phase);

/// The steps that other code looks for.
enum class StepKind { Other, Calibrate, Annotate, CheckOps, Partition };

/// The name of the step that groups ops into partitions, which is the one shown at first.
constexpr std::string_view kPartitionStep = "partition";

struct Artifact {
    /// "partition_0.tflite"
    std::string fileName;
    Bytes bytes;
};

/// What is known after a step. The parts are immutable, and shared with the steps before and after.
struct State {
    ModelPtr model;
    GraphPtr graph;
    /// Null unless ranges are trimmed. Like the statistics, it is about the graph that was calibrated.
    std::shared_ptr<const KeptRanges> keptRanges;
    std::shared_ptr<const Statistics> statistics;
    /// These three are about the graph without Q and DQ, and go when those are inserted.
    std::shared_ptr<const FittedLayers> fitted;
    std::shared_ptr<const Annotations> annotations;
    std::shared_ptr<const QuantizedWeights> weights;
    AnalyzedGraphPtr analyzed;
    std::shared_ptr<const Partitioning> partitioning;
    /// One for each partition.
    std::shared_ptr<const std::vector<Artifact>> artifacts;
    /// Empty unless the program takes or returns codes.
    passes::Boundary boundary;
    Warnings warnings;
};

/// What is known of a step before it runs.
struct StepInfo {
    Phase phase = Phase::Import;
    StepKind kind = StepKind::Other;
    std::string name, summary;
    bool optional = false, skipped = false;

    bool operator==(const StepInfo&) const = default;
};

struct Step : StepInfo {
    /// Adds those that its state lacks.
    void warn(const Warnings& warnings);

    /// What it did, in a few words: "52 rewrites", "4 samples". Empty when it changed nothing.
    std::string outcome;
    PassLog log;
    State state;
    double seconds = 0;
};
using StepPtr = std::shared_ptr<const Step>;

/// For a part of a state.
template <class T> std::shared_ptr<const T> shared(T value) { return std::make_shared<const T>(std::move(value)); }

/// A step that has not run yet. With the step before it, this is the key of its result.
struct Stage {
    StepInfo info;
    /// Gets a step with the state of the one before, and updates its state, log and outcome.
    BoundFunction<void(Step&, const Job&)> run;

    bool operator==(const Stage&) const = default;
};

using Stages = std::vector<Stage>;

/// `before` is null for the import. A graph that comes out inconsistent is reported as a bug.
StepPtr runStage(const Stage& stage, const Step* before, const Job& job);

} // namespace dg
