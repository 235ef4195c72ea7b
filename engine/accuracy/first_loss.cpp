#include "engine/accuracy/first_loss.h"

#include "engine/accuracy/scale_warnings.h"
#include "engine/accuracy/trace.h"
#include "engine/kernels/movement.h"
#include "engine/kernels/special_values.h"

namespace dg {
namespace {

constexpr double kBadLayerDb = 10;

std::set<OriginId> layersFeeding(const Graph& model, NodeId last) {
    std::vector<bool> feeds(model.nodes.size());
    feeds[last] = true;
    std::set<OriginId> origins;
    for (NodeId id = last; id >= 0; --id) {
        if (!feeds[id]) continue;
        origins.insert(model.node(id).sourceTensor.origin);
        for (const Value operand : model.node(id).inputs)
            if (operand) feeds[operand.node] = true;
    }
    return origins;
}

std::string nameOf(const Graph& model, OriginId id) {
    const Origin& origin = model.origin(id);
    return origin.module.empty() ? origin.name : fmt::format("{} ({})", origin.name, origin.module);
}

struct TracedLayer {
    void add(const Tensor& expected, const Tensor& found) {
        sums.merge({expected, found});
        const Tensor values = expected.to(DType::F32);
        for (const float value : values.values<float>()) total += std::isfinite(value) ? value : 0;
        count += static_cast<double>(values.values<float>().size());
    }
    /// A large offset gives a good ratio even where all that varies is lost.
    double centredDb() const { return decibelsOf(std::max(0.0, sums.signal - total * total / count), sums.noise); }

    ErrorSums sums;
    double total = 0, count = 0;
};

/// For each layer that feeds the output. A slice is followed through the layers that have its tensor's shape.
std::map<OriginId, TracedLayer> layerErrors(const Compilation& compilation, Value output,
                                            const std::optional<BadPart>& part, const std::vector<Tensors>& samples,
                                            const Job& job) {
    const Graph& model = *compilation.model->graph;
    const std::set<OriginId> feeding = layersFeeding(model, part && part->joined ? part->joined->source : output.node);
    std::map<OriginId, TracedLayer> errors;
    const RunnableStep imported(compilation.steps.front()->state), program(compilation.result());
    Holders ofFloat = holdersOf(*imported.state.graph), ofProgram = holdersOf(*compilation.result().graph);
    std::erase_if(
        ofFloat, [&](const auto& entry) { return !feeding.contains(entry.first) || !ofProgram.contains(entry.first); });
    std::erase_if(ofProgram, [&](const auto& entry) { return !ofFloat.contains(entry.first); });
    CarriedState floatState(*imported.state.graph), programState(*program.state.graph);
    for (const Tensors& sample : samples) {
        LayerStream inFloat(imported, floatState, sample, ofFloat, job),
            inProgram(program, programState, sample, ofProgram, job);
        for (const auto& [origin, holder] : ofFloat) {
            const EncodedTensor held = inProgram.take(origin);
            const Tensor found = held.real(), expected = referenceFor(compilation, inFloat.take(origin), held);
            if (found.shape() != expected.shape()) continue;
            const auto sliced = [&](const Tensor& whole) {
                return kernels::slice(whole, part->axis, part->first, part->count);
            };
            if (!part || part->joined) errors[origin].add(expected, found);
            else if (expected.shape() == model.type(part->sliced).shape)
                errors[origin].add(sliced(expected), sliced(found));
        }
        // The state may be written after the last layer that is wanted.
        inFloat.finish();
        inProgram.finish();
    }
    return errors;
}

} // namespace

Culprit firstBadLayer(const Compilation& compilation, Value output, const std::optional<BadPart>& part,
                      const std::vector<Tensors>& samples, const Job& job) {
    const Graph& model = *compilation.model->graph;
    const auto errors = layerErrors(compilation, output, part, samples, job);
    const auto sqnrOf = [](const auto& entry) { return entry.second.sums.sqnrDb(); };
    const auto centredOf = [](const auto& entry) { return entry.second.centredDb(); };
    if (errors.empty()) {
        const OriginId last = model.producer(output).sourceTensor.origin;
        return last < 0 ? Culprit() : Culprit{last, fmt::format("It comes from {}.", nameOf(model, last))};
    }
    const auto firstBadBy = [&](const auto& measure) {
        return std::ranges::find_if(errors, [&](const auto& entry) { return measure(entry) < kBadLayerDb; });
    };
    Culprit culprit;
    if (const auto bad = firstBadBy(sqnrOf); bad != errors.end())
        culprit = {bad->first,
                   fmt::format("The first bad layer is {}, at {}.", nameOf(model, bad->first), decibels(sqnrOf(*bad)))};
    else if (const auto flat = firstBadBy(centredOf); flat != errors.end())
        culprit = {flat->first, fmt::format("The first bad layer is {}, at {} less its mean.",
                                            nameOf(model, flat->first), decibels(centredOf(*flat)))};
    else {
        const auto worst = std::ranges::min_element(errors, {}, sqnrOf);
        culprit = {worst->first,
                   fmt::format("The worst layer is {}, at {}.", nameOf(model, worst->first), decibels(sqnrOf(*worst)))};
    }
    for (const Warning& warning : warningsAboutScales(compilation))
        if (warning.origin == culprit.origin) culprit.sentence += " " + warning.message;
    return culprit;
}

Culprit firstNan(const Compilation& compilation, Value output, const Tensors& sample, const Job& job) {
    const Graph& model = *compilation.model->graph;
    const std::set<OriginId> feeding = layersFeeding(model, output.node);
    for (const State* state : {&compilation.steps.front()->state, &compilation.result()}) {
        const Trace trace(*state, sample, Trace::Keeps::Layers, job);
        for (const auto& [origin, held] : trace.layers)
            if (feeding.contains(origin) && holdsNan(held.stored))
                return {origin, fmt::format("It starts at {}{}.", nameOf(model, origin),
                                            state == &compilation.result() ? "" : ", in the float model too")};
    }
    return {};
}

} // namespace dg
