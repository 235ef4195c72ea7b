#include "engine/quantize/insert_qdq.h"

#include "engine/kernels/quantize.h"
#include "engine/ops/edge/edge.h"
#include "engine/quantize/equalized.h"

namespace dg {
namespace {

class Inserter {
public:
    Inserter(const Graph& graph, const Annotations& annotations, const QuantizedWeights& weights)
        : m_graph(graph), m_annotations(annotations), m_weights(weights), m_builder(graph.origins) {}

    Graph run() {
        for (const Node& node : m_graph.nodes) within(node.name, [&] { visit(node); });
        Values outputs;
        for (const Value output : m_graph.outputs) {
            m_builder.setOrigins(m_graph.producer(output).origins);
            outputs.push_back(real(output, kNoGroup));
        }
        return m_builder.finish(outputs);
    }

private:
    void visit(const Node& node) {
        const Annotations::Plan& plan = m_annotations.plans[node.id];
        m_builder.setOrigins(node.origins);
        if (restoresChannels(m_graph, node) && groupAtProducer(node.input(0)) != kNoGroup)
            return m_copyOf.push_back(dequantizedByChannel(node).node);
        if (isIdleBound(node)) return bypass(node);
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
            if (plan.results[result.index] != kNoGroup) codes(result, plan.results[result.index]);
    }

    void addWeights(const Node& node, Values& inputs) {
        const QuantizedLayer& layer = m_weights.at(node.id);
        const auto at = edge::weightedOperands(node);
        if (layer.bias.codes) {
            inputs.resize(3);
            const Value bias = node.input(at.bias);
            inputs[at.bias] = dequantized(layer.bias, bias ? m_graph.type(bias).dtype : node.type().dtype);
        }
        inputs[at.weight] = dequantized(layer.weight, m_graph.type(node.input(at.weight)).dtype);
    }

    /// Whether the codes end at or below each channel's bound.
    bool isIdleBound(const Node& node) const {
        const int group = boundsChannels(m_graph, node) ? groupAtProducer(node.output()) : kNoGroup;
        if (group == kNoGroup || group != groupAtProducer(node.input(0))) return false;
        const Quant& quant = *m_annotations.groups[group].quant;
        return std::ranges::min(kernels::quantize(constantOf(node.input(1)), quant).ints()) == quant.max;
    }

    /// Its operand's codes then stand for its result.
    void bypass(const Node& node) {
        const int group = groupAtProducer(node.output());
        const Value same = m_codes[{node.output(), group}] = codes(node.input(0), group);
        m_builder.edit(same).sourceTensor.origin = node.sourceTensor.origin;
        m_copyOf.push_back(m_copyOf[node.input(0).node]);
    }

    /// The factors go into the scales of the output's DQ.
    Value dequantizedByChannel(const Node& product) {
        const int group = groupAtProducer(product.input(0));
        const Tensor& factors = constantOf(product.input(1));
        Quant quant = *m_annotations.groups[group].quant;
        const float scale = quant.scale();
        quant.scales.clear();
        for (const float factor : factors.values<float>()) quant.scales.push_back(scale * factor);
        quant.zeroPoints = Ints(quant.scales.size(), quant.zeroPoint());
        if (factors.count() > 1) quant.axis = std::ranges::max_element(factors.shape()) - factors.shape().begin();
        return edge::dequantize(m_builder, codes(product.input(0), group), share(std::move(quant)));
    }

    const Tensor& constantOf(Value value) const { return m_graph.producer(value).attrs.tensor("value"); }
    int groupAtProducer(Value value) const { return m_annotations.plans[value.node].results[value.index]; }

    Value dequantized(const QuantizedTensor& tensor, DType real) {
        return edge::dequantize(m_builder, m_builder.constant(tensor.codes), tensor.quant, real);
    }

    /// The value as an op sees it: through the scale of `group`, or else of its producer, if either has one.
    Value real(Value value, int group) {
        if (group == kNoGroup) group = groupAtProducer(value);
        if (group == kNoGroup) return {m_copyOf[value.node], value.index};
        const QuantPtr& quant = m_annotations.groups[group].quant;
        if (m_graph.producer(value).is(kConstant))
            return dequantized({kernels::quantize(constantOf(value), *quant), quant}, m_graph.type(value).dtype);
        return edge::dequantize(m_builder, codes(value, group), quant, m_graph.type(value).dtype);
    }

    Value codes(Value value, int group) {
        if (const auto known = m_codes.find({value, group}); known != m_codes.end()) return known->second;
        const QuantPtr& quant = m_annotations.groups[group].quant;
        const bool atProducer = group == groupAtProducer(value);
        const Value result = edge::quantize(
            m_builder, atProducer ? Value{m_copyOf[value.node], value.index} : real(value, kNoGroup), quant);
        if (atProducer && value.index == 0) {
            SourceTensor& source = m_builder.edit(result).sourceTensor = m_graph.producer(value).sourceTensor;
            source.quant = quant;
        }
        m_codes[{value, group}] = result;
        return result;
    }

    const Graph& m_graph;
    const Annotations& m_annotations;
    const QuantizedWeights& m_weights;
    Builder m_builder;
    std::vector<NodeId> m_copyOf;
    std::map<std::pair<Value, int>, Value> m_codes;
};

} // namespace

Graph insertQdq(const Graph& graph, const Annotations& annotations, const QuantizedWeights& weights) {
    return Inserter(graph, annotations, weights).run();
}

} // namespace dg
