#include "engine/diagram/tensor_values.h"

#include "engine/ir/builder.h"
#include "engine/kernels/quantize.h"
#include "engine/simulate/interpreter.h"
#include "engine/support/text.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace dg {
namespace {

constexpr int kBins = 32;
constexpr size_t kValuesShown = 12;

/// The program up to the step's node, with each partition still run as its file says.
Tensor resultOf(const Diagram& diagram, const Node& node, Tensors inputs, const Job& job) {
    if (node.is(kConstant)) return node.attrs.tensor("value");
    const State& state = diagram.step->state;
    for (size_t i = 0; i < state.boundary.inputs.size(); ++i)
        if (state.boundary.inputs[i]) inputs[i] = kernels::quantize(inputs[i], *state.boundary.inputs[i]);
    Tensor result;
    if (diagram.graph == state.graph) {
        Builder needed(state.graph->origins);
        for (const Node& each : state.graph->nodes) needed.append(each);
        return run(needed.finish({node.output()}), inputs, {}, job).front();
    }
    const int partition = diagram.boxes[diagram.boxOf[node.id]].partition;
    run(
        *state.graph, inputs,
        [&](const Node& each, const Tensors& results, int where) {
            if (where == partition && (each.name == node.name || node.name.starts_with(each.name + "@")))
                result = results.front();
        },
        job);
    return result;
}

} // namespace

std::string TensorValues::bars() const {
    constexpr const char* kBars[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const int64_t most = histogram.empty() ? 1 : std::max<int64_t>(std::ranges::max(histogram), 1);
    return join(histogram, "", [&](int64_t count) { return kBars[(8 * count + most - 1) / most]; });
}

TensorValues valuesOf(const Diagram& diagram, const Node& node, const Tensors& inputs, const Job& job) {
    const Tensor stored = resultOf(diagram, node, inputs, job);
    if (!stored) reject("{} has no result at this step", node.name);
    const QuantPtr quant = node.op->has(Quantizes) ? node.attrs.quant()
                                                   : (node.type().quant ? node.type().quant : node.sourceTensor.quant);
    const auto firstOf = [](const Floats& values) {
        return join(std::span(values).first(std::min(values.size(), kValuesShown)), " ",
                    [](double x) { return fmt::format("{:.5g}", x); }) +
               (values.size() > kValuesShown ? " …" : "");
    };
    Floats values = (quant ? kernels::dequantize(stored, *quant) : stored).doubles();
    TensorValues result{{"Values", {{"first", firstOf(values)}}}};
    auto& rows = result.facts.rows;
    if (quant) rows.emplace_back("as codes", firstOf(stored.doubles()));
    if (const size_t wild = std::erase_if(values, [](double x) { return !std::isfinite(x); }); wild > 0)
        rows.emplace_back("NaN or infinite", std::to_string(wild));
    if (values.empty()) return result;

    const auto count = static_cast<double>(values.size());
    const double mean = std::reduce(values.begin(), values.end()) / count;
    result.min = std::ranges::min(values);
    result.max = std::ranges::max(values);
    result.histogram.resize(kBins);
    double squares = 0;
    for (const double x : values) {
        squares += (x - mean) * (x - mean);
        ++result.histogram[x == result.max
                               ? kBins - 1
                               : std::min(static_cast<int>((x - result.min) / (result.max - result.min) * kBins),
                                          kBins - 1)];
    }
    rows.emplace_back("range", fmt::format("{:.4g} to {:.4g}", result.min, result.max));
    rows.emplace_back("mean", fmt::format("{:.4g} ± {:.4g}", mean, std::sqrt(squares / count)));
    rows.emplace_back("zeros",
                      fmt::format("{:.1f}%", 100 * static_cast<double>(std::ranges::count(values, 0.0)) / count));
    return result;
}

} // namespace dg
