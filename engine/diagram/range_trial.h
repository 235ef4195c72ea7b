#pragma once

#include "engine/diagram/node_details.h"

// What another range, or another number of bits, would do to one tensor's values.
namespace dg {

/// A layer's float results on the calibration samples, or an even part of them.
struct LayerValues {
    static constexpr int kBins = 96;

    /// Which of `counts` holds the value.
    size_t binOf(double value) const;

    /// What a cure of its range must name.
    std::string layer;
    Tensor values;
    size_t samples = 0;
    Encoding encoding;
    /// What its codes cover in this compilation, and a range with room around that and the values.
    Range chosen, shown;
    /// In equal bins over `shown`.
    Ints counts;
};

/// For a layer that is fused with its activation, the activation's. Rejects a node whose result gets no scale.
LayerValues layerValuesOf(const Compilation& compilation, const NodeKey& node, const Job& job = {});

struct RangeTrial {
    DetailSection facts() const;

    Quant quant;
    /// That of the codes, which holds zero exactly.
    Range covered;
    int64_t codesUsed = 0;
    double clippedShare = 0;
    /// Sums of squares: of the values, and of the errors of those inside and outside the range.
    double signal = 0, roundingError = 0, clippingError = 0;
    /// The squared error that falls into each of the values' bins.
    Floats errors;
};

/// Without `bits`, as many as the layer has.
RangeTrial tryRange(const LayerValues& layer, Range range, std::optional<int> bits = std::nullopt);

} // namespace dg
