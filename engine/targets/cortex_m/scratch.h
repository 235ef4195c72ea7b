#pragma once

#include "engine/kernels/window.h"
#include "engine/targets/hardware.h"

// The bytes of scratch that CMSIS-NN's functions ask for. ExecuTorch's kernels refuse any other size.
namespace dg::cortex_m {

struct Layer {
    /// NCHW
    Shape input;
    int64_t outputs;
    /// Of the weights: the input channels of one group.
    int64_t depth;
    kernels::Window window;
};

/// CMSIS-NN's function for a single row fails unless the padding is as TFLite would choose it.
bool takesRowFunction(const Layer& layer);
/// Not for a layer that takes the function for a single row.
int64_t convolutionScratch(const Layer& layer, const CpuCore& core);
int64_t depthwiseScratch(const Layer& layer, const CpuCore& core);
/// Both of its buffers.
std::pair<int64_t, int64_t> transposedScratch(const Layer& layer, const CpuCore& core);

} // namespace dg::cortex_m
