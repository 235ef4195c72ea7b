#pragma once

#include "engine/accuracy/drift.h"
#include "engine/accuracy/rightness.h"
#include "engine/accuracy/scale_warnings.h"

// The error of each layer and output on a set of samples, told apart into quantization and lowering.
namespace dg {

/// One tensor in three runs: of the float model, of the Q/DQ graph and of the exported program.
struct ThreeWayError {
    void merge(const ThreeWayError& other);

    /// The program against the float model: all the error.
    ErrorSums total;
    /// The Q/DQ graph against the float model.
    ErrorSums quantization;
    /// The program against the Q/DQ graph.
    ErrorSums lowering;
};

struct LayerAccuracy : ThreeWayError {
    void merge(const LayerAccuracy& other);
    void widenFloatRange(std::optional<Range> more);
    double clippedShare() const { return count == 0 ? 0 : static_cast<double>(clipped) / static_cast<double>(count); }

    /// The imported node whose result it is.
    std::string node;
    OriginId origin = -1;
    /// Null for a layer in float.
    QuantPtr quant;
    /// In the Q/DQ graph, when every layer before it gives the float model's values, quantized.
    ErrorSums own;
    /// Of the float model's values.
    int64_t count = 0, clipped = 0;
    std::optional<Range> floatRange;
    Histogram floatValues, programValues;
    /// For each output channel, if it has weights.
    std::vector<Range> weights;
    bool perChannelWeights = false;
};

/// For a model whose first output scores classes. Each is a count of samples.
struct TopOne {
    int64_t samples = 0, labelled = 0;
    /// The program picks the float model's class.
    int64_t agreeing = 0;
    int64_t rightInFloat = 0, rightInQdq = 0, rightInProgram = 0;
};

struct SampleOutputs {
    std::string name;
    Ints labels;
    Tensors ofFloat, ofQdq, ofProgram;
};

struct Accuracy {
    double worstOutputDb() const;
    /// Null if that node has no result of its own.
    const LayerAccuracy* layer(OriginId origin) const;

    /// "the calibration samples", "test.npz"
    std::string source;
    size_t samples = 0;
    /// Those that the layers' own errors and histograms are from.
    size_t detailedSamples = 0;
    std::vector<ThreeWayError> outputs;
    /// In the model's order.
    std::vector<LayerAccuracy> layers;
    TopOne topOne;
    /// It has no calls unless the model has state.
    Drift drift;
    std::vector<std::string> classes;
    /// The sample with the most error at an output.
    SampleOutputs worst;
    /// As the program returned them.
    Tensors firstOutputs;
    Warnings warnings;
    Answer right;
};

/// Streams the samples, so memory does not grow with their number. For a model with state they are consecutive calls.
/// `onOutputs` gets what the program returns for each.
Accuracy evaluate(const Compilation& compilation, const DataSet& data, const Job& job = {},
                  const AccuracyGoal& goal = {}, const std::function<void(const Tensors&)>& onOutputs = nullptr);

/// The layer that holds the result of a node of any step, with what was fused into it. Null if there is none.
const LayerAccuracy* layerOf(const Accuracy& accuracy, const Graph& graph, const Node& node);

} // namespace dg
