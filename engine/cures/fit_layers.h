#pragma once

#include "engine/data/samples.h"
#include "engine/ir/pass_log.h"
#include "engine/quantize/weights.h"
#include "engine/support/job.h"

// Fits each layer in turn to what the float model gives there, from the inputs that the quantized layers before it
// give.
namespace dg::cures {

enum class Fitting {
    /// Weights go to their nearest codes, and the bias takes up the mean error.
    Biases,
    WeightsAndBiases,
};

/// Each layer is fitted in each encoding, so that narrowing one does not repeat this.
FittedLayers fitLayers(const Graph& graph, const Annotations& annotations, const WeightEncodings& encodings,
                       Fitting fitting, SampleStream& samples, PassLog& log, const Job& job);

} // namespace dg::cures
