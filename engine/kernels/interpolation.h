#pragma once

#include "engine/ir/tensor.h"

// Resizing images in integers.
namespace dg::kernels {

/// Positions along one axis, in steps of one `unit`-th of a pixel. Those outside the image take its edge.
struct Sampling {
    int64_t unit, first, step, count;
};

/// Bilinear samples of an NHWC image, each times both units. They are exact for integer pixels.
std::vector<double> interpolate(const Tensor& image, const Sampling& rows, const Sampling& columns);

} // namespace dg::kernels
