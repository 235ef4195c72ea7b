#pragma once

#include "engine/accuracy/accuracy.h"
#include "engine/accuracy/bisection.h"
#include "engine/diagram/node_details.h"
#include "engine/report/tables.h"
#include "engine/tune/sensitivity.h"

// Accuracy as plain text, for the window, the command line and the report to show alike.

namespace dg {

/// "38.2 dB on 360 samples of test.npz · top-1 98.6% in float, 98.3% in int8 · 99.7% agree"
std::string headlineOf(const Accuracy& accuracy);
std::string headlineOf(const Sensitivity& sensitivity);
std::string headlineOf(const Bisection& bisection);

/// The outputs, and then the layers.
Table layerTable(const Accuracy& accuracy, const Graph& model);
/// The worst sample's outputs in each run: the likeliest classes, or else the values that differ most.
Table outputTable(const Accuracy& accuracy);
Table warningTable(const Warnings& warnings);
Table sensitivityTable(const Sensitivity& sensitivity);
Table bisectionTable(const Bisection& bisection);
DetailSection detailsOf(const LayerAccuracy& layer);

/// A layer's values in the float model and in the program, in equal bins over a range that also holds its codes.
struct HistogramOverlay {
    explicit HistogramOverlay(const LayerAccuracy& layer);

    Range range;
    /// Absent for a layer in float.
    std::optional<Range> codes;
    std::vector<float> inFloat, inProgram;
};
/// "Over 100 calls: 38.2 dB at the first, 37.9 dB at the last, and 35.0 dB at worst."; empty for fewer than two.
std::string driftText(const Drift& drift);

} // namespace dg
