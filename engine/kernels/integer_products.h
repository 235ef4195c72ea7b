#pragma once

#include "engine/kernels/rescale.h"
#include "engine/kernels/window.h"

// Exact sums of products of codes, less their zero points, so padding adds nothing.
namespace dg::kernels {

struct Codes {
    Tensor tensor;
    int64_t zeroPoint = 0;
};

/// With `then`, the sums are rescaled to `type`. Without, `type` is theirs: I32, or I48 for 16-bit inputs.
struct Summed {
    Summed(Type type, std::optional<Rescaling> then = std::nullopt);

    Type type;
    std::optional<Rescaling> then;
    /// If `then` is the usual rescaling.
    std::optional<Narrower> narrower;
};

/// NHWC input, OHWI weights, and a bias that may be empty.
Tensor convolveCodes(const Codes& input, const Codes& weight, const Tensor& bias, const Window& window,
                     const Summed& result);

/// NHWC input, and weights as [H, W, output channels], where each input channel feeds a run of output channels.
Tensor convolveCodesDepthwise(const Codes& input, const Codes& weight, const Tensor& bias, const Window& window,
                              const Summed& result);

/// [M, K] times the transpose of [N, K].
Tensor multiplyCodes(const Codes& input, const Codes& weight, const Tensor& bias, DType accumulator);
/// [B, M, K] times [B, K, N].
Tensor multiplyBatches(const Codes& a, const Codes& b, DType accumulator);

} // namespace dg::kernels
