#include "engine/cures/layer_inputs.h"

#include "engine/ops/edge/edge.h"
#include "engine/support/rounding.h"

#include <cmath>
#include <numbers>

namespace dg::cures {
namespace {

/// More positions than this, for each weight of a channel, hardly improve a fit.
constexpr int64_t kPositionsPerWeight = 24, kFewestPositions = 2048, kMostValues = 12 << 20;

} // namespace

LayerInputs::LayerInputs(const Graph& graph, const Node& layer, int64_t samples)
    : m_layer(layer), m_layout(graph, layer),
      m_input(graph.type(layer.input(edge::weightedOperands(layer).input)).shape),
      m_kernel(graph.type(layer.input(edge::weightedOperands(layer).weight)).shape),
      m_positions(layer.type().count() / m_layout.outputs) {
    const int64_t depth = m_layout.inputsPerGroup * m_layout.taps;
    const int64_t wanted =
        std::min(std::max(kPositionsPerWeight * depth, kFewestPositions), kMostValues / (m_layout.groups * depth));
    m_perSample = std::clamp<int64_t>(divideUp(wanted, samples), 1, m_positions);
    for (int64_t group = 0; group < m_layout.groups; ++group)
        for (Tensors* matrices : {&rounded, &shortfall})
            matrices->push_back(Tensor::unfilled({DType::F32, {depth, samples * m_perSample}}));
}

Ints LayerInputs::offsetsIn(int64_t sample, const std::vector<bool>& attended) const {
    // Padding has no effect on the results, and would outweigh the tokens of a short text.
    Ints tokens;
    if (std::ssize(attended) == m_positions)
        for (int64_t token = 0; token < m_positions; ++token)
            if (attended[token]) tokens.push_back(token);

    Ints offsets(m_layout.taps * m_perSample);
    const Shape& result = m_layer.type().shape;
    const bool convolves = m_layer.is(edge::kConvolution);
    const kernels::Window window = convolves ? edge::convolutionWindow(m_layer.attrs, m_kernel) : kernels::Window();
    for (int64_t i = 0; i < m_perSample; ++i) {
        // One position from each equal stretch. Steps of the golden ratio keep them off any grid.
        const int64_t first = i * m_positions / m_perSample, end = (i + 1) * m_positions / m_perSample;
        const double within = std::fmod(static_cast<double>(sample * m_perSample + i) * std::numbers::phi, 1);
        const int64_t position = first + static_cast<int64_t>(within * static_cast<double>(end - first));
        if (!convolves) {
            const int64_t row = tokens.empty() ? position : tokens[position * std::ssize(tokens) / m_positions];
            offsets[i] = row * m_layout.inputsPerGroup;
            continue;
        }
        const int64_t image = position / (result[2] * result[3]), row = position / result[3] % result[2],
                      column = position % result[3];
        for (int64_t tap = 0; tap < m_layout.taps; ++tap) {
            const int64_t y =
                row * window.stride[0] + tap / window.kernel[1] * window.dilation[0] - window.padBefore[0];
            const int64_t x =
                column * window.stride[1] + tap % window.kernel[1] * window.dilation[1] - window.padBefore[1];
            const bool isInside = y >= 0 && y < m_input[2] && x >= 0 && x < m_input[3];
            offsets[tap * m_perSample + i] = isInside ? (image * m_input[1] * m_input[2] + y) * m_input[3] + x : -1;
        }
    }
    return offsets;
}

void LayerInputs::add(int64_t sample, const Tensor& ofFloatRun, const Tensor& ofQuantizedRun,
                      const std::vector<bool>& attended) {
    const Ints offsets = offsetsIn(sample, attended);
    const int64_t plane = m_layer.is(edge::kConvolution) ? m_input[2] * m_input[3] : 1;
    const int64_t columns = rounded.front().shape()[1];
    const float *exact = ofFloatRun.values<float>().data(), *found = ofQuantizedRun.values<float>().data();
    for (int64_t group = 0; group < m_layout.groups; ++group) {
        float* values = rounded[group].edit<float>().data() + sample * m_perSample;
        float* missing = shortfall[group].edit<float>().data() + sample * m_perSample;
        for (int64_t input = 0; input < m_layout.inputsPerGroup; ++input, exact += plane, found += plane) {
            for (int64_t tap = 0; tap < m_layout.taps; ++tap, values += columns, missing += columns) {
                for (int64_t i = 0; i < m_perSample; ++i) {
                    const int64_t offset = offsets[tap * m_perSample + i];
                    values[i] = offset < 0 ? 0 : found[offset];
                    missing[i] = offset < 0 ? 0 : exact[offset] - found[offset];
                }
            }
        }
    }
}

} // namespace dg::cures
