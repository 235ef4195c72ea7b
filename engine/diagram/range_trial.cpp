#include "engine/diagram/range_trial.h"

#include "engine/kernels/quantize.h"
#include "engine/simulate/carried_state.h"
#include "engine/support/rounding.h"
#include "engine/support/text.h"

#include <cmath>

namespace dg {
namespace {

/// Few enough to be quantized anew in each frame of a drag.
constexpr int64_t kMostValues = 1 << 18;
constexpr size_t kMostSamples = 256;

Range coveredBy(const Quant& quant) {
    const auto real = [&](int64_t code) { return quant.scale() * static_cast<float>(code - quant.zeroPoint()); };
    return {real(quant.min), real(quant.max)};
}

const Node& quantizedLayer(const State& state, const NodeKey& key) {
    const Node* node = key.in(*state.graph);
    if (!node || node->is(kConstant)) reject("{} is no layer of the quantized model", key.name);
    if (state.annotations->resultQuant(node->output())) return *node;
    const Node* user = Uses(*state.graph).onlyUser(node->output());
    const bool isFused = user && user->inputs.size() == 1 && user->op->has(Elementwise) && node->op->has(Weighted) &&
                         state.annotations->resultQuant(user->output());
    if (!isFused) reject("the result of {} is not quantized", node->name);
    return *user;
}

void gatherValues(const Compilation& compilation, const Graph& graph, const Node& layer, LayerValues& result,
                  const Job& job) {
    // An odd stride comes by every column and channel.
    const int64_t stride = divideUp(std::max<int64_t>(layer.type().count(), 1), kMostValues) | 1;
    Floats values;
    CarriedState carried(graph);
    const auto watch = [&](const Node& node, Tensors& results, int partition) {
        carried.watch(node, results, partition);
        if (&node != &layer) return;
        const Floats all = results.front().doubles();
        for (size_t i = 0; i < all.size(); i += stride)
            if (std::isfinite(all[i])) values.push_back(all[i]);
    };
    const Executable executable(graph);
    SampleStream samples = compilation.calibrationSamples().open(/*spread=*/!hasState(graph));
    for (; result.samples < kMostSamples && std::ssize(values) < kMostValues; ++result.samples) {
        const std::optional<Sample> sample = samples.next();
        if (!sample) break;
        run(executable, sample->inputs, watch, job);
    }
    if (values.empty()) reject("{} has no finite values", layer.name);
    result.values = Tensor::of({DType::F32, {std::ssize(values)}}, values);
}

} // namespace

size_t LayerValues::binOf(double value) const {
    return static_cast<size_t>(std::clamp(kBins * (value - shown.min) / (shown.max - shown.min), 0.0, kBins - 1.0));
}

LayerValues layerValuesOf(const Compilation& compilation, const NodeKey& node, const Job& job) {
    const Step* annotated = compilation.step(StepKind::Annotate);
    if (!annotated) reject("no range is chosen in this compilation");
    compilation.requireRealRanges();
    const State& state = annotated->state;
    const Node& layer = quantizedLayer(state, node);
    const Quant& quant = *state.annotations->resultQuant(layer.output());
    const QuantScheme& scheme = *compilation.flow.quantization;
    const bool isWide = scheme.wideActivations && scheme.wideActivations->dtype == quant.dtype;

    LayerValues result{.layer = layer.name,
                       .encoding = isWide ? *scheme.wideActivations : scheme.activations,
                       .chosen = coveredBy(quant)};
    gatherValues(compilation, *state.graph, layer, result, job);
    const auto [least, most] = std::ranges::minmax(result.values.values<float>());
    const Range both{std::min(least, result.chosen.min), std::max(most, result.chosen.max)};
    const float room = (both.max - both.min) / 8;
    result.shown = {both.min - room, both.max + room};
    result.counts.resize(LayerValues::kBins);
    for (const float value : result.values.values<float>()) ++result.counts[result.binOf(value)];
    return result;
}

RangeTrial tryRange(const LayerValues& layer, Range range, std::optional<int> bits) {
    Encoding encoding = layer.encoding;
    if (bits) {
        encoding.dtype = *bits > 8 ? DType::I16 : DType::I8;
        encoding.max = (int64_t{1} << (*bits - 1)) - 1;
        encoding.min = encoding.symmetric ? -encoding.max : -encoding.max - 1;
    }
    RangeTrial trial{.quant = encoding.fit(range), .errors = Floats(LayerValues::kBins)};
    trial.covered = coveredBy(trial.quant);
    const Tensor codes = kernels::quantize(layer.values, trial.quant);
    const Tensor restored = kernels::dequantize(codes, trial.quant);
    const auto values = layer.values.values<float>(), results = restored.values<float>();
    const double halfStep = trial.quant.scale() / 2.0;
    int64_t clipped = 0;
    for (size_t i = 0; i < values.size(); ++i) {
        const double value = values[i], error = (value - results[i]) * (value - results[i]);
        const bool isClipped = value < trial.covered.min - halfStep || value > trial.covered.max + halfStep;
        clipped += isClipped ? 1 : 0;
        (isClipped ? trial.clippingError : trial.roundingError) += error;
        trial.signal += value * value;
        trial.errors[layer.binOf(value)] += error;
    }
    trial.clippedShare = static_cast<double>(clipped) / static_cast<double>(values.size());
    std::vector<bool> isUsed(encoding.max - encoding.min + 1);
    for (const int64_t code : codes.ints()) isUsed[code - encoding.min] = true;
    trial.codesUsed = std::count(isUsed.begin(), isUsed.end(), true);
    return trial;
}

DetailSection RangeTrial::facts() const {
    const double error = roundingError + clippingError;
    const auto shareOf = [&](double part) { return error > 0 ? 100 * part / error : 0; };
    return {
        "A range, tried on this tensor alone",
        {{"range", fmt::format("{:.3g} to {:.3g}", covered.min, covered.max)},
         {"scale", fmt::format("{:.4g}, zero point {}", quant.scale(), quant.zeroPoint())},
         {"codes used", fmt::format("{} of {}", codesUsed, quant.max - quant.min + 1)},
         {"clipped", fmt::format("{:.2f}% of the values", 100 * clippedShare)},
         {"error", fmt::format("{:.0f}% rounding, {:.0f}% clipping", shareOf(roundingError), shareOf(clippingError))},
         {"SQNR", error > 0 ? fmt::format("{:.1f} dB", 10 * std::log10(signal / error)) : "exact"}}};
}

} // namespace dg
