#include "engine/analysis/simulation.h"

#include "engine/kernels/movement.h"
#include "engine/kernels/quantize.h"
#include "engine/simulate/interpreter.h"

#include <algorithm>
#include <cmath>

namespace dg {
namespace {

/// The value that a node's result stands for, in the form that the imported graph had it.
Tensor decoded(const Tensor& result, const Meaning& meaning) {
    const Tensor real = meaning.quant ? kernels::dequantize(result, *meaning.quant) : result;
    return meaning.channelsLast ? kernels::permute(real, kernels::kToChannelsFirst) : real;
}

QuantPtr quantAt(const std::vector<QuantPtr>& boundary, size_t index) {
    return index < boundary.size() ? boundary[index] : nullptr;
}

} // namespace

double sqnr(const Tensor& reference, const Tensor& actual) {
    const Tensor expected = reference.to(DType::F32), found = actual.to(DType::F32);
    const auto a = expected.values<float>(), b = found.values<float>();
    ensure(a.size() == b.size(), "compared tensors have one size");
    double signal = 0, noise = 0;
    for (size_t i = 0; i < a.size(); ++i) {
        const bool same = a[i] == b[i] || (std::isnan(a[i]) && std::isnan(b[i]));
        if (std::isfinite(a[i])) signal += double{a[i]} * a[i];
        if (!same) noise += (double{a[i]} - b[i]) * (double{a[i]} - b[i]);
    }
    if (noise == 0) return kExactDb;
    return std::isnan(noise) ? -kExactDb : std::clamp(10 * std::log10(signal / noise), -kExactDb, kExactDb);
}

std::string decibels(double sqnrDb) { return sqnrDb >= kExactDb ? "exact" : fmt::format("{:.1f} dB", sqnrDb); }

Result<Simulation> simulate(const Compilation& compilation, const Tensors& inputs, bool keepTensors, const Job& job) {
    return attempt([&] {
        const Graph& model = *compilation.model->graph;
        const State& program = compilation.result();
        job.report("Running the float model", 0);
        std::map<OriginId, Tensor> references;
        const auto remember = [&](const Node& node, const Tensors& results, int) {
            if (node.meaning && !node.is(kConstant) && isFloat(node.type().dtype))
                references[node.meaning.origin] = results.front();
        };
        const Tensors expected = run(model, inputs, remember, job);

        job.report("Simulating", 0.5);
        Simulation simulation;
        std::map<OriginId, double> errors;
        const auto compare = [&](const Node& node, const Tensors& results, int partition) {
            if (node.is(kConstant)) return;
            if (keepTensors && partition >= 0)
                simulation.tensors.push_back({fmt::format("partition_{}/{}", partition, node.name), results.front()});
            if (const auto found = references.find(node.meaning.origin); found != references.end())
                errors[found->first] = sqnr(found->second, decoded(results.front(), node.meaning));
        };
        Tensors given = inputs;
        for (size_t i = 0; i < given.size(); ++i)
            if (const QuantPtr quant = quantAt(program.boundary.inputs, i))
                given[i] = kernels::quantize(given[i], *quant);
        simulation.outputs = run(*program.graph, given, compare, job);

        for (size_t i = 0; i < expected.size(); ++i)
            simulation.outputSqnrDb.push_back(
                sqnr(expected[i], decoded(simulation.outputs[i], {.quant = quantAt(program.boundary.outputs, i)})));
        for (const auto& [origin, error] : errors)
            simulation.layers.push_back({model.origin(origin).name, origin, error});
        return simulation;
    });
}

} // namespace dg
