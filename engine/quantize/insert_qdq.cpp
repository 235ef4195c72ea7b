#include "engine/quantize/insert_qdq.h"

#include "engine/kernels/quantize.h"
#include "engine/kernels/rows.h"
#include "engine/ops/edge/edge.h"

#include <cmath>

namespace dg {
namespace {

constexpr int kFloat = Annotations::kFloat;

Floats largestMagnitudes(const Tensor& weight, int64_t keptAxis) {
    Ints axes = kernels::identityOrder(weight.type().rank());
    std::erase(axes, keptAxis);
    const Type result{DType::F32, kernels::reducedShape(weight.shape(), axes, false)};
    const auto largest = [](auto row) {
        // The bits of a magnitude order as it does, and integer maxima vectorize.
        uint32_t bits = 0;
        for (const float value : row) bits = std::max(bits, std::bit_cast<uint32_t>(std::fabs(value)));
        return std::bit_cast<float>(bits);
    };
    return kernels::reduce<float>(weight, axes, result, largest).doubles();
}

Quant weightQuant(const Tensor& weight, int64_t axis, const Encoding& encoding) {
    Quant quant{encoding.dtype, {}, {}, axis, encoding.min, encoding.max};
    for (const double magnitude : largestMagnitudes(weight, axis)) {
        if (!std::isfinite(magnitude)) reject("its weights hold NaN or infinity");
        quant.scales.push_back(magnitude == 0 ? 0 : encoding.fit({0, static_cast<float>(magnitude)}).scale());
    }
    // A channel that has all but died needs no finer steps than this, and its bias would not fit them.
    const float largest = std::ranges::max(quant.scales);
    const float least = largest == 0 ? encoding.fallbackScale : std::min(encoding.fallbackScale, largest / 64);
    for (float& scale : quant.scales) scale = std::max(scale, least);
    quant.zeroPoints.resize(quant.scales.size());
    return quant;
}

/// A bias is stored at the input's scale times the weight's. Tiny weights would make it overflow, so their scale is
/// raised.
void makeRoomForBias(Quant& weight, const Tensor& bias, float inputScale) {
    constexpr double kLargestCode = 0x1p30;
    const Floats values = bias.doubles();
    for (size_t channel = 0; channel < values.size(); ++channel) {
        float& scale = weight.scales[weight.perChannel() ? channel : 0];
        scale = std::max(scale, static_cast<float>(std::fabs(values[channel]) / kLargestCode / inputScale));
    }
}

class Inserter {
public:
    Inserter(const Graph& graph, const Annotations& annotations, const QuantScheme& scheme)
        : m_graph(graph), m_annotations(annotations), m_scheme(scheme), m_builder(graph.origins) {}

    Graph run() {
        for (const Node& node : m_graph.nodes) within(node.name, [&] { visit(node); });
        Values outputs;
        for (const Value output : m_graph.outputs) {
            m_builder.setOrigins(m_graph.producer(output).origins);
            outputs.push_back(real(output, kFloat));
        }
        return m_builder.finish(outputs);
    }

private:
    void visit(const Node& node) {
        const Annotations::Plan& plan = m_annotations.plans[node.id];
        m_builder.setOrigins(node.origins);
        Values inputs(node.inputs.size());
        if (plan.pattern.role == Role::Weighted) addWeights(node, inputs);
        // What it overwrites is the caller's tensor, not a copy that went through codes.
        if (node.is(edge::kStore)) inputs[0] = {m_copyOf[node.input(0).node], 0};
        for (size_t i = 0; i < inputs.size(); ++i) {
            if (inputs[i] || !node.inputs[i]) continue;
            const size_t first = std::ranges::find(node.inputs, node.inputs[i]) - node.inputs.begin();
            const bool repeated = first < i && plan.operands[first] == plan.operands[i];
            inputs[i] = repeated ? inputs[first] : real(node.inputs[i], plan.operands[i]);
        }
        m_copyOf.push_back(m_builder.copy(node, inputs).id);
        for (const Value result : node.results())
            if (plan.results[result.index] != kFloat) codes(result, plan.results[result.index]);
    }

    void addWeights(const Node& node, Values& inputs) {
        const Annotations::Plan& plan = m_annotations.plans[node.id];
        const auto at = edge::weightedOperands(node);
        const float inputScale = m_annotations.groups[plan.operands[at.input]].quant->scale();
        const Tensor& weight = constantOf(node.input(at.weight));
        const bool perChannel = plan.pattern.perChannel && weight.shape()[at.channelAxis] == at.channels;
        Quant quant = weightQuant(weight, perChannel ? at.channelAxis : Quant::kPerTensor, m_scheme.weights);
        if (node.input(at.bias)) {
            const Tensor& bias = constantOf(node.input(at.bias));
            makeRoomForBias(quant, bias, inputScale);
            inputs[at.bias] = storedAsCodes(bias, share(biasQuantFor(quant, inputScale, bias.type().rank())));
        }
        inputs[at.weight] = storedAsCodes(weight, share(std::move(quant)));
    }

    const Tensor& constantOf(Value value) const { return m_graph.producer(value).attrs.tensor("value"); }
    int groupAtProducer(Value value) const { return m_annotations.plans[value.node].results[value.index]; }

    Value storedAsCodes(const Tensor& tensor, const QuantPtr& quant) {
        return edge::dequantize(m_builder, m_builder.constant(kernels::quantize(tensor, *quant)), quant,
                                tensor.dtype());
    }

    /// The value as an op sees it: through the scale of `group`, or else of its producer, if either has one.
    Value real(Value value, int group) {
        if (group == kFloat) group = groupAtProducer(value);
        if (group == kFloat) return {m_copyOf[value.node], value.index};
        const QuantPtr& quant = m_annotations.groups[group].quant;
        if (m_graph.producer(value).is(kConstant)) return storedAsCodes(constantOf(value), quant);
        return edge::dequantize(m_builder, codes(value, group), quant, m_graph.type(value).dtype);
    }

    Value codes(Value value, int group) {
        if (const auto known = m_codes.find({value, group}); known != m_codes.end()) return known->second;
        const QuantPtr& quant = m_annotations.groups[group].quant;
        const bool atProducer = group == groupAtProducer(value);
        const Value result = edge::quantize(
            m_builder, atProducer ? Value{m_copyOf[value.node], value.index} : real(value, kFloat), quant);
        if (atProducer && value.index == 0)
            m_builder.edit(result).sourceTensor = {m_graph.producer(value).sourceTensor.origin, quant};
        return m_codes[{value, group}] = result;
    }

    const Graph& m_graph;
    const Annotations& m_annotations;
    const QuantScheme& m_scheme;
    Builder m_builder;
    std::vector<NodeId> m_copyOf;
    std::map<std::pair<Value, int>, Value> m_codes;
};

} // namespace

Graph insertQdq(const Graph& graph, const Annotations& annotations, const QuantScheme& scheme) {
    return Inserter(graph, annotations, scheme).run();
}

} // namespace dg
