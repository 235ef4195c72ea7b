#include "engine/cures/equalize_channels.h"

#include "engine/cures/channel_factors.h"
#include "engine/cures/scale_channels.h"
#include "engine/kernels/elementwise.h"
#include "engine/ops/edge/edge.h"
#include "engine/simulate/interpreter.h"

namespace dg::cures {
namespace {

using namespace edge;

/// The layer again, with its result times `gain` plus `shift`. Nothing unless `user` is all that reads it.
Value layerWithAffine(Rewriter& rw, const Node& user, double gain, double shift) {
    const Node& layer = rw.source().producer(rw.source().node(user.id).input(0));
    if (!isPlainLayer(rw.source(), layer) || layer.is(kMm) || rw.useCount(user.input(0)) > 1) return {};
    const auto at = weightedOperands(layer);
    Values inputs = rw.producer(user.input(0)).inputs;
    inputs.resize(3);
    const Tensor weight = *rw.constantOf(inputs[at.weight]);
    const Tensor bias = inputs[at.bias] ? *rw.constantOf(inputs[at.bias]) : Tensor(Type{DType::F32, {at.channels}});
    rw.merging({&layer});
    inputs[at.weight] =
        rw.constant(kernels::map<float>(weight, weight.type(), [=](float value) { return value * gain; }));
    inputs[at.bias] =
        rw.constant(kernels::map<float>(bias, bias.type(), [=](float value) { return value * gain + shift; }));
    const Value result = rw.add(*layer.op, inputs, layer.attrs);
    rw.merging({&user});
    return result;
}

/// A hardsigmoid after a layer is a clamp, once the layer adds its offset. So is one that a remedy has split.
void foldGateOffset(Rewriter& rw, const Node& node) {
    if (node.is(kHardsigmoid)) {
        if (const Value shifted = layerWithAffine(rw, node, 1.0 / 6, 0.5))
            rw.replace(rw.add(kHardtanh, {shifted}, {{"min_val", 0.0}, {"max_val", 1.0}}));
        return;
    }
    const Tensor* offset = node.is(kAdd) && node.attrs.number("alpha") == 1 ? rw.constantOf(node.input(1)) : nullptr;
    const Node* user = offset && offset->count() == 1 ? rw.sourceUses().onlyUser(node.output()) : nullptr;
    if (!user || !user->op->has(Clamps) || rw.type(node.input(0)) != node.type()) return;
    if (const Value shifted = layerWithAffine(rw, node, 1, offset->doubles().front())) rw.replace(shifted);
}

/// The smaller operand of each product of two activations.
std::set<Value> gatesOf(const Graph& graph) {
    std::set<Value> gates;
    for (const Node& node : graph.nodes)
        for (size_t i = 0; i < 2 && node.is(kMul); ++i)
            if (graph.type(node.input(i)).count() < node.type().count() && !graph.producer(node.input(i)).is(kConstant))
                gates.insert(node.input(i));
    return gates;
}

ChannelRanges measured(const Graph& graph, const ChannelLinks& links, PassContext& context) {
    SampleStream samples = context.samples();
    return measureChannels(graph, links, samples, context.job);
}

GraphPtr equalizeGates(const EqualizeSettings& settings, const GraphPtr& graph, PassContext& context) {
    PassLog unlogged;
    const GraphPtr clamped = Rewriter::apply(graph, unlogged, foldGateOffset);
    const std::set<Value> gates = gatesOf(*clamped);
    if (gates.empty()) return graph;
    const ChannelLinks links =
        linkChannels(*clamped, {.patterns = settings.scheme.patternsOf(*clamped), .carrier = Carrier::Smaller});
    ChannelLinks ofGates = links;
    std::erase_if(ofGates.channelsOf, [&](const auto& entry) { return !gates.contains(entry.first); });
    if (ofGates.channelsOf.empty()) return graph;
    const ChannelFactors factors = chooseGateFactors(links, measured(*clamped, ofGates, context), context.log);
    return context.log.rewrites == 0 ? graph : share(scaleChannels(*clamped, links, factors));
}

GraphPtr equalize(const EqualizeSettings& settings, const GraphPtr& given, PassContext& context) {
    if (firstOpaque(*given)) return given;
    GraphPtr graph = equalizeGates(settings, given, context);
    const ChannelLinks links = linkChannels(*graph, {settings.scheme.patternsOf(*graph), settings.scalesOutputs});
    if (links.channelsOf.empty()) return graph;
    const ChannelFactors factors =
        chooseFactors(*graph, links, measured(*graph, links, context), settings.scheme, context.log);
    return context.log.rewrites == 0 ? graph : share(scaleChannels(*graph, links, factors));
}

} // namespace

Pass equalizeChannels(const EqualizeSettings& settings) {
    return readingSamples(
        {"equalize-channels",
         "Amplifies the narrow channels of a tensor in the layer that makes it, and undoes that in the layers that "
         "read "
         "it, so that one scale suits them all. A hardswish, SiLU or GELU in between is split into x times a gate.",
         {equalize, settings}});
}

} // namespace dg::cures
