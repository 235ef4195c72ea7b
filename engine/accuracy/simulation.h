#pragma once

#include "engine/accuracy/accuracy.h"
#include "engine/containers/npy.h"
#include "engine/pipeline/compilation.h"

#include <algorithm>

// Runs the exported bytes on one input.
namespace dg {

struct LayerError {
    /// The imported node whose result is compared.
    std::string node;
    OriginId origin = -1;
    double sqnrDb = 0;
};

/// One run of the finished program, against the float model.
struct Simulation {
    /// As the program returns them: codes, with integer outputs.
    Tensors outputs;
    std::vector<double> outputSqnrDb;
    /// In the model's order. A layer that was fused into a later one has no result of its own.
    std::vector<LayerError> layers;
    /// Every input and computed tensor of each artifact, as "partition_N/name"; only when asked for.
    NamedTensors tensors;
    /// About inputs that are clipped.
    Warnings warnings;

    /// As far as this one input shows.
    Answer right;
    Drift drift;

    double worstOutputDb() const { return outputSqnrDb.empty() ? kExactDb : std::ranges::min(outputSqnrDb); }
};

struct SimulationSettings {
    bool keepsTensors = false;
    AccuracyGoal goal = {};
};

/// `inputs` are those of the float model, even when the program takes codes.
Simulation simulate(const Compilation& compilation, const Tensors& inputs, const SimulationSettings& settings = {},
                    const Job& job = {});
/// The samples are consecutive calls, whose errors are summed. `outputs` are the first call's, and `onOutputs` gets
/// each call's.
Simulation simulateSequence(const Compilation& compilation, const Path& samples, const AccuracyGoal& goal,
                            const std::function<void(const Tensors&)>& onOutputs, const Job& job = {});

} // namespace dg
