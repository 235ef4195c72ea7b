#include "engine/targets/cortex_m/scratch.h"

#include "engine/support/rounding.h"

namespace dg::cortex_m {
namespace {

int64_t tapsOf(const Layer& layer) { return layer.window.kernel[0] * layer.window.kernel[1]; }
bool isDilated(const Layer& layer) { return layer.window.dilation != Ints{1, 1}; }

bool isPointwise(const Layer& layer) {
    return tapsOf(layer) == 1 && !layer.window.pads() && !isDilated(layer) && layer.depth == layer.input[1];
}

/// Room for four windows of bytes with Helium, or two of halfwords.
int64_t windowBuffers(const Layer& layer, const CpuCore& core) {
    return 4 * roundUp(tapsOf(layer) * layer.input[1], core.hasHelium ? 16 : 4);
}

} // namespace

bool takesRowFunction(const Layer& layer) {
    return !isPointwise(layer) && layer.input[2] == 1 && layer.window.kernel[0] == 1 && layer.window.dilation[1] == 1 &&
           layer.window.stride[1] * layer.input[1] % 4 == 0 && layer.depth == layer.input[1];
}

int64_t convolutionScratch(const Layer& layer, const CpuCore& core) {
    return isPointwise(layer) ? 0 : windowBuffers(layer, core);
}

int64_t depthwiseScratch(const Layer& layer, const CpuCore& core) {
    constexpr int64_t kChannelsAtOnce = 124;
    const int64_t channels = layer.input[1];
    // It then runs as a plain convolution, on a copy of the weights.
    if (core.hasHelium && channels == 1 && layer.outputs > 1)
        return convolutionScratch(layer, core) + layer.outputs * tapsOf(layer);
    if (layer.outputs != channels || layer.input[0] != 1 || isDilated(layer)) return 0;
    if (core.hasHelium) return 4 * kChannelsAtOnce * tapsOf(layer);
    const bool isThreeByThree = layer.window.kernel == Ints{3, 3} && std::ranges::max(layer.window.padBefore) <= 1;
    return isThreeByThree ? 0 : 2 * channels * tapsOf(layer);
}

std::pair<int64_t, int64_t> transposedScratch(const Layer& layer, const CpuCore& core) {
    const auto& [kernel, stride] = std::tie(layer.window.kernel, layer.window.stride);
    const bool runsAsConvolution = std::ranges::max(stride) <= 2 && layer.input[1] > 16;
    if (runsAsConvolution) return {windowBuffers(layer, core), layer.input[1] * tapsOf(layer) * layer.outputs};
    // Rows of 32-bit sums. The library takes the stride of the height for both axes.
    const int64_t width = (layer.input[3] - 1) * stride[1] + std::max(kernel[1], stride[0]);
    return {4 * width * layer.outputs * std::max(kernel[0], stride[0]), 0};
}

} // namespace dg::cortex_m
