#include "engine/cures/scale_channels.h"

#include "engine/kernels/elementwise.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/registry.h"

#include <cmath>
#include <numbers>

namespace dg::cures {
namespace {

using namespace edge;

/// The largest value of an activation's gate, in the form that NPUs compute it.
float heightOf(const Node& gate) {
    if (gate.is(kHardswish)) return 6;
    return gate.is(kGelu) ? 2 : 1;
}

/// `gains[c] × x + shift` for each channel c. As a depthwise convolution, each gain gets a scale of its own.
Value scaledChannels(Builder& b, Value x, int64_t axis, const Floats& gains, double shift) {
    const Shape shape = b.shape(x);
    const int64_t channels = shape[axis], before = elementCount({shape.begin(), shape.begin() + axis});
    const auto convolved = [&](Value image) {
        const Value weight = b.constant(Tensor::of({DType::F32, {channels, 1, 1, 1}}, gains));
        const Value bias = b.constant(Tensor::of({DType::F32, {channels}}, Floats(channels, shift)));
        return b.add(kConvolution, {image, weight, bias}, {{"groups", channels}});
    };
    if (shape.size() == 4 && axis == 1) return convolved(x);
    if (axis + 1 < std::ssize(shape)) return view(b, convolved(view(b, x, {before, channels, -1, 1})), shape);
    const Value image = permute(b, view(b, x, {1, 1, before, channels}), kernels::kToChannelsFirst);
    return view(b, permute(b, convolved(image), kernels::kToChannelsLast), shape);
}

/// Copies a graph with each tensor divided by its channels' factors, and the constants changed to make up for it.
class ChannelScaler {
public:
    ChannelScaler(const Graph& graph, const ChannelLinks& links, const ChannelFactors& factors)
        : m_graph(graph), m_links(links), m_factors(factors), m_builder(graph.origins) {
        for (const auto& [value, channels] : links.channelsOf) {
            const Tensor ofValue = kernels::map<float>(
                channels, channels.type(), [&](float channel) { return factors[static_cast<Channel>(channel)]; });
            if (std::ranges::min(ofValue.values<float>()) < 1) m_factorsOf[value] = ofValue;
        }
        for (const auto& [id, axis] : links.gates) {
            const Value operand = graph.node(id).input(0);
            if (!m_factorsOf.contains(operand)) continue;
            Tensor& ofOperand = m_factorsOf.at(operand);
            ofOperand =
                kernels::map<float>(ofOperand, ofOperand.type(),
                                    [height = heightOf(graph.node(id))](float factor) { return factor * height; });
        }
    }

    Graph run() {
        for (const Node& node : m_graph.nodes) {
            m_builder.setOrigins(node.origins);
            Node& copy = restated(node);
            if (isScaled(node.output())) copy.sourceTensor.channelFactors = allFactorsOf(node);
            m_copyOf.push_back(copy.id);
        }
        Values outputs;
        for (const Value output : m_graph.outputs) {
            m_builder.setOrigins(m_graph.producer(output).origins);
            outputs.push_back(isScaled(output)
                                  ? m_builder.add(kMul, {copyOf(output), m_builder.constant(m_factorsOf.at(output))})
                                  : copyOf(output));
        }
        return m_builder.finish(outputs);
    }

private:
    bool isScaled(Value value) const { return m_factorsOf.contains(value); }
    Value copyOf(Value value) const { return value ? Value{m_copyOf[value.node], value.index} : value; }

    /// With those of an earlier round.
    std::shared_ptr<const Tensor> allFactorsOf(const Node& node) const {
        const Tensor& own = m_factorsOf.at(node.output());
        const auto& earlier = node.sourceTensor.channelFactors;
        if (!earlier) return std::make_shared<const Tensor>(own);
        const Type type{DType::F32, kernels::broadcastShape(own.shape(), earlier->shape())};
        return std::make_shared<const Tensor>(kernels::zip<float>(own, *earlier, type, std::multiplies()));
    }

    Floats factorsAlong(Value value, int64_t axis) const {
        const Type& type = m_graph.type(value);
        if (!isScaled(value)) return Floats(type.shape[axis], 1);
        Shape row(type.rank(), 1);
        row[axis] = type.shape[axis];
        return kernels::broadcast(m_factorsOf.at(value), row).doubles();
    }

    Value divided(Value constant, const Tensor& factors) {
        const Tensor& values = *m_builder.constantOf(constant);
        const Type type{DType::F32, kernels::broadcastShape(values.shape(), factors.shape())};
        return m_builder.constant(kernels::zip<float>(values, factors, type, std::divides()));
    }

    Value dividedRow(Value constant, const Floats& factors) {
        return divided(constant, Tensor::of({DType::F32, {std::ssize(factors)}}, factors));
    }

    Node& restated(const Node& node) {
        Values inputs;
        for (const Value input : node.inputs) inputs.push_back(copyOf(input));
        const bool givesScaled = isScaled(node.output());
        if (m_links.gates.contains(node.id) && isScaled(node.input(0))) return splitGate(node);
        if (givesScaled && node.op->has(Clamps) && clampBounds(node).min == 0 && std::isfinite(clampBounds(node).max))
            return splitClamp(node);
        if (m_links.layers.contains(node.id)) {
            scaleLayer(node, inputs);
        } else if (givesScaled && (node.is(kLayerNorm) || node.is(kRmsNorm))) {
            for (Value& affine : std::span(inputs).subspan(1))
                affine = dividedRow(affine, factorsAlong(node.output(), node.type().rank() - 1));
        } else if (givesScaled && (node.is(kAdd) || node.is(kSub) || node.is(kCat))) {
            for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = scaledTerm(node, i);
        }
        return m_builder.copy(node, inputs);
    }

    Value scaledTerm(const Node& node, size_t index) {
        const Value term = copyOf(node.input(index));
        if (m_builder.constantOf(term)) return divided(term, m_factorsOf.at(node.output()));
        const auto part = m_links.outputParts.find({node.id, index});
        if (part == m_links.outputParts.end() || m_factors[part->second] == 1) return term;
        return withScalar(m_builder, kMul, term, 1 / double{m_factors[part->second]});
    }

    void scaleLayer(const Node& layer, Values& inputs) {
        const auto at = weightedOperands(layer);
        if (!isScaled(layer.input(at.input)) && !isScaled(layer.output())) return;
        const Floats ofInput = factorsAlong(layer.input(at.input), channelAxisOf(layer)),
                     ofResult = factorsAlong(layer.output(), channelAxisOf(layer));
        const WeightLayout layout(m_graph, layer);
        const Tensor& weight = *m_builder.constantOf(inputs[at.weight]);
        Tensor scaled = Tensor::unfilled(weight.type());
        const auto from = weight.values<float>();
        const auto to = scaled.edit<float>();
        for (int64_t output = 0; output < layout.outputs; ++output) {
            const double* ofGroup = &ofInput[layout.groupOf(output) * layout.inputsPerGroup];
            for (int64_t i = 0; i < layout.inputsPerGroup; ++i) {
                const double gain = ofGroup[i] / ofResult[output];
                for (int64_t k = layout.offsetOf(output, i), end = k + layout.taps; k < end; ++k)
                    to[k] = static_cast<float>(from[k] * gain);
            }
        }
        inputs[at.weight] = m_builder.constant(scaled);
        if (layer.input(at.bias)) inputs[at.bias] = dividedRow(inputs[at.bias], ofResult);
    }

    /// The last of the nodes that replace `node` takes its name.
    Node& standingFor(const Node& node, Value last) {
        Node& named = m_builder.edit(last);
        named.name = node.name;
        named.sourceTensor = node.sourceTensor;
        return named;
    }

    /// A ReLU6 becomes a ReLU, and a minimum with a bound for each channel.
    Node& splitClamp(const Node& clamp) {
        const Value positive = m_builder.add(kRelu, {copyOf(clamp.input(0))});
        m_builder.edit(positive).sourceTensor.channelFactors = allFactorsOf(clamp);
        const Value bounds =
            divided(m_builder.scalar(clampBounds(clamp).max, DType::F32), m_factorsOf.at(clamp.output()));
        return standingFor(clamp, m_builder.add(kMinimum, {positive, bounds}));
    }

    /// Each of these is x times a gate. The product takes the scaled x, and the gate the true one.
    Node& splitGate(const Node& node) {
        const Value x = copyOf(node.input(0));
        const int64_t axis = m_links.gates.at(node.id);
        const auto restored = [&](double gain, double shift) {
            Floats gains = factorsAlong(node.input(0), axis);
            for (double& each : gains) each *= gain;
            return scaledChannels(m_builder, x, axis, gains, shift);
        };
        if (node.is(kSigmoid)) return m_builder.copy(node, {restored(1, 0)});
        Value gate;
        if (node.is(kHardswish))
            gate = m_builder.add(kHardtanh, {restored(1, 3)}, {{"min_val", 0.0}, {"max_val", 6.0}});
        else if (node.is(kSilu)) gate = m_builder.add(kSigmoid, {restored(1, 0)});
        else gate = m_builder.add(*findOp("aten.erfc.default"), {restored(-1 / std::numbers::sqrt2, 0)});
        return standingFor(node, m_builder.add(kMul, {x, gate}));
    }

    const Graph& m_graph;
    const ChannelLinks& m_links;
    const ChannelFactors& m_factors;
    /// Only of the tensors that change.
    std::map<Value, Tensor> m_factorsOf;
    Builder m_builder;
    std::vector<NodeId> m_copyOf;
};

} // namespace

Graph scaleChannels(const Graph& graph, const ChannelLinks& links, const ChannelFactors& factors) {
    return checkOwnWork([&] { return ChannelScaler(graph, links, factors).run(); });
}

} // namespace dg::cures
