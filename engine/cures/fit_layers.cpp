#include "engine/cures/fit_layers.h"

#include "engine/cures/layer_inputs.h"
#include "engine/cures/layer_sweep.h"
#include "engine/cures/least_squares.h"
#include "engine/kernels/float_products.h"
#include "engine/kernels/rows.h"
#include "engine/kernels/special_values.h"
#include "engine/ops/edge/edge.h"
#include "engine/simulate/carried_state.h"

#include <numeric>

namespace dg::cures {
namespace {

using namespace edge;

/// Subtracts each row's mean from it, and gives the means.
std::vector<float> centreRows(Tensor& matrix) {
    const int64_t length = matrix.shape()[1];
    std::vector<float> means;
    for (auto rest = matrix.edit<float>(); !rest.empty(); rest = rest.subspan(length)) {
        const auto row = rest.first(length);
        const float mean = means.emplace_back(std::reduce(row.begin(), row.end(), 0.0) / static_cast<double>(length));
        for (float& value : row) value -= mean;
    }
    return means;
}

Tensor nearestWeights(const Tensor& weights, const WeightGrid& grid) {
    const auto trained = weights.values<float>();
    return kernels::generate<float>(
        weights.type(), [&, depth = weights.shape()[1]](int64_t i) { return grid.nearest(i / depth, trained[i]); });
}

/// With few codes, it pays to clip a channel's largest weights. `rows` has one for each channel.
Quant leastErrorQuant(const Tensor& rows, Quant quant) {
    constexpr int64_t kFewCodes = 15;
    if (quant.max > kFewCodes) return quant;
    const int64_t length = rows.count() / std::ssize(quant.scales);
    parallelRanges(std::ssize(quant.scales), 16 * length, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) {
            const auto errorWith = [&](float share) {
                const float step = share * quant.scales[i];
                const WeightGrid grid{{&step, 1}, static_cast<float>(quant.max)};
                double error = 0;
                for (const float weight : rows.values<float>().subspan(i * length, length))
                    error += std::pow(grid.nearest(0, weight) - weight, 2);
                return error;
            };
            quant.scales[i] *=
                std::ranges::min({1.0F, 0.95F, 0.9F, 0.85F, 0.8F, 0.75F, 0.7F, 0.6F, 0.5F}, {}, errorWith);
        }
    });
    return quant;
}

/// Gives the weights of one group. `biases` is empty for an op that cannot have any.
Tensor fitGroup(const Tensor& weights, Tensor inputs, const Tensor& inputShortfall, const WeightGrid& grid,
                Fitting fitting, std::span<double> biases) {
    Tensor shortfall = kernels::multiplyMatrices(weights, inputShortfall);
    std::vector<float> meanInputs, meanShortfall;
    if (!biases.empty()) {
        meanInputs = centreRows(inputs);
        meanShortfall = centreRows(shortfall);
    }
    const Tensor rounded = fitting == Fitting::Biases ? nearestWeights(weights, grid)
                                                      : compensatedWeights(weights, inputs, shortfall, grid);
    const auto before = weights.values<float>(), after = rounded.values<float>();
    for (size_t row = 0, at = 0; row < biases.size(); ++row) {
        biases[row] += meanShortfall[row];
        for (const float mean : meanInputs) {
            biases[row] -= (after[at] - before[at]) * mean;
            ++at;
        }
    }
    return rounded;
}

FittedLayer fitLayer(const Graph& graph, const Node& layer, QuantPtr quant, const LayerInputs& inputs,
                     Fitting fitting) {
    const auto constantAt = [&](size_t operand) { return graph.producer(layer.input(operand)).attrs.tensor("value"); };
    const auto at = weightedOperands(layer);
    const WeightLayout layout(graph, layer);
    const Tensor trained = constantAt(at.weight);
    const Tensor rows = layout.outputsFirst ? trained.reshaped({layout.outputs, layout.inputsPerGroup * layout.taps})
                                            : kernels::permute(trained, {1, 0});
    if (fitting == Fitting::WeightsAndBiases) quant = share(leastErrorQuant(rows, *quant));
    Floats biases = layer.input(at.bias) ? constantAt(at.bias).doubles() : Floats(layout.outputs);
    std::vector<float> steps;
    for (int64_t output = 0; output < layout.outputs; ++output) steps.push_back(quant->scale(output));

    const bool takesBias = !layer.is(kMm);
    const int64_t size = layout.outputs / layout.groups;
    Tensors groups(layout.groups);
    const auto fit = [&](int64_t group) {
        const WeightGrid grid{std::span(steps).subspan(group * size, size), static_cast<float>(quant->max)};
        groups[group] =
            fitGroup(kernels::slice(rows, 0, group * size, size), inputs.rounded[group], inputs.shortfall[group], grid,
                     fitting, std::span(biases).subspan(group * size, takesBias ? size : 0));
    };
    if (layout.groups == 1) fit(0);
    else parallelFor(layout.groups, fit);

    const Tensor rounded = kernels::concat(groups, 0, rows.type());
    const Type biasType = layer.input(at.bias) ? graph.type(layer.input(at.bias)) : Type{DType::F32, {layout.outputs}};
    return {layout.outputsFirst ? rounded.reshaped(trained.shape()) : kernels::permute(rounded, {1, 0}), quant,
            takesBias ? Tensor::of(biasType, biases) : Tensor()};
}

/// Null if it can be fitted.
const char* obstacleTo(const Graph& graph, const Node& layer) {
    if (!isPlainLayer(graph, layer)) return "it is not a plain layer in f32";
    return layer.is(kConvolution) && layer.attrs.flag("transposed") ? "it is transposed" : nullptr;
}

} // namespace

FittedLayers fitLayers(const Graph& graph, const Annotations& annotations, const WeightEncodings& encodings,
                       Fitting fitting, SampleStream& samples, PassLog& log, const Job& job) {
    std::vector<const Node*> layers;
    const bool isStateful = hasState(graph);
    for (const Node& node : graph.nodes) {
        if (annotations.plans[node.id].pattern.role != Role::Weighted) continue;
        if (const char* why = isStateful ? "the model has state" : obstacleTo(graph, node))
            log.nearMisses.push_back({node.name, why});
        else layers.push_back(&node);
    }
    FittedLayers fitted;
    if (layers.empty()) return fitted;

    LayerSweep sweep(graph, annotations, fitted, samples);
    for (size_t done = 0; const Node* layer : layers) {
        job.report(fitting == Fitting::Biases ? "Correcting biases" : "Rounding weights",
                   static_cast<double>(done++) / static_cast<double>(layers.size()));
        LayerInputs inputs(graph, *layer, sweep.sampleCount());
        sweep.advanceTo(*layer, job, std::bind_front(&LayerInputs::add, &inputs));
        const auto fitIn = [&](const Encoding& encoding) {
            const QuantPtr quant =
                within(layer->name, [&] { return weightQuantOf(graph, *layer, annotations, encoding); });
            return fitLayer(graph, *layer, quant, inputs, fitting);
        };
        FittedLayer found = fitIn(encodings.usual);
        if (holdsNan(found.weight) || (found.bias && holdsNan(found.bias))) {
            log.nearMisses.push_back({layer->name, "its input is not finite"});
            continue;
        }
        if (encodings.narrow) found.narrow = std::make_shared<const FittedLayer>(fitIn(*encodings.narrow));
        fitted[layer->id] = found;
        ++log.rewrites;
    }
    return fitted;
}

} // namespace dg::cures
