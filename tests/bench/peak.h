#pragma once

#include <vector>

/// In multiply-accumulates a second, on one thread: the processor's peak for bytes and for floats, which is 0 without
/// AVX-512 VNNI; then our 3×3, 1×1 and depthwise convolutions of bytes, with their rescaling; and our 3×3 one of
/// floats.
std::vector<double> kernelRates();
