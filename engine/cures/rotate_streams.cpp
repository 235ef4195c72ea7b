#include "engine/cures/rotate_streams.h"

#include "engine/cures/channel_links.h"
#include "engine/cures/norm_streams.h"
#include "engine/kernels/elementwise.h"
#include "engine/kernels/float_products.h"
#include "engine/ops/edge/edge.h"

#include <cmath>
#include <numbers>

namespace dg::cures {
namespace {

using namespace edge;

/// An orthogonal matrix that keeps a row's mean. It convolves the row with a chirp, which spreads a spike about evenly.
Tensor rotationOf(int64_t size) {
    const double turn = 2 * std::numbers::pi / static_cast<double>(size);
    Floats chirp(size, 1);
    for (int64_t i = 0; i < size; ++i) {
        for (int64_t k = 1; 2 * k < size; ++k) chirp[i] += 2 * std::cos(turn * static_cast<double>(k * (i + k) % size));
        if (size % 2 == 0) chirp[i] += i % 2 == 0 ? 1 : -1;
    }
    return kernels::generate<float>({DType::F32, {size, size}}, [&](int64_t i) {
        return chirp[(i / size + size - i % size) % size] / static_cast<double>(size);
    });
}

/// Copies a graph with each stream's rows times the rotation. Its norms lose their gains and shifts to their readers.
class Rotator {
public:
    Rotator(const Graph& graph, const NormStreams& streams)
        : m_graph(graph), m_streams(streams), m_builder(graph.origins) {}

    Graph run() {
        for (const Node& node : m_graph.nodes) {
            m_builder.setOrigins(node.origins);
            Values inputs;
            for (const Value input : node.inputs) inputs.push_back(copyOf(input));
            const bool isRotated = m_streams.contains(node.output());
            if (node.op->has(Weighted) && isKnown(node.type().shape) && isPlainLayer(m_graph, node))
                rotateLayer(node, inputs);
            else if (isRotated && (node.is(kLayerNorm) || node.is(kRmsNorm))) inputs.resize(1);
            else if (isRotated) rotateConstants(node, inputs);
            Node& copy = m_builder.copy(node, inputs);
            // The imported model has no such tensor to compare it with.
            if (isRotated) copy.sourceTensor = {};
            m_copyOf.push_back(copy.id);
        }
        Values outputs;
        for (const Value output : m_graph.outputs) outputs.push_back(copyOf(output));
        return m_builder.finish(outputs);
    }

private:
    Value copyOf(Value value) const { return value ? Value{m_copyOf[value.node], value.index} : value; }
    const Tensor& constantAt(Value value) const { return m_graph.producer(value).attrs.tensor("value"); }

    /// With the axis last, and the others as rows.
    template <class Change> static Tensor alongAxis(const Tensor& tensor, int64_t axis, Change change) {
        Ints order = kernels::identityOrder(tensor.type().rank());
        std::swap(order[axis], order.back());
        const Tensor moved = kernels::permute(tensor, order);
        const int64_t size = tensor.shape()[axis];
        return kernels::permute(change(moved.reshaped({tensor.count() / size, size})).reshaped(moved.shape()), order);
    }

    Tensor rotated(const Tensor& tensor, int64_t axis) {
        const int64_t size = tensor.shape()[axis];
        if (!m_rotations.contains(size)) m_rotations[size] = rotationOf(size);
        return alongAxis(tensor, axis,
                         [&](const Tensor& rows) { return kernels::multiplyMatrices(rows, m_rotations.at(size)); });
    }

    void rotateConstants(const Node& node, Values& inputs) {
        const int64_t fromEnd = node.type().rank() - m_streams.at(node.output()).axis;
        for (Value& input : inputs) {
            const Tensor* constant = m_builder.constantOf(input);
            // What is the same in each channel stays so.
            if (!constant || constant->dtype() != DType::F32 || constant->type().rank() < fromEnd ||
                constant->type().size(-fromEnd) == 1)
                continue;
            input = m_builder.constant(rotated(*constant, constant->type().rank() - fromEnd));
        }
    }

    /// The layer's bias, with what its weights make of the norm's shifts.
    Tensor biasWithShifts(const Node& layer, const Tensor& bias, const Tensor& shifts) const {
        const WeightLayout layout(m_graph, layer);
        const auto weights = constantAt(layer.input(weightedOperands(layer).weight)).values<float>(),
                   ofInput = shifts.values<float>();
        Floats sums = bias.doubles();
        for (int64_t output = 0; output < layout.outputs; ++output)
            for (int64_t i = 0; i < layout.inputsPerGroup; ++i)
                for (const float weight : weights.subspan(layout.offsetOf(output, i), layout.taps))
                    sums[output] += double{weight} * ofInput[i];
        return Tensor::of(bias.type(), sums);
    }

    void rotateLayer(const Node& layer, Values& inputs) {
        const auto at = weightedOperands(layer);
        const auto read = m_streams.find(layer.input(at.input));
        const bool writes = m_streams.contains(layer.output());
        if (read == m_streams.end() && !writes) return;

        Tensor weight = constantAt(layer.input(at.weight)),
               bias = layer.input(at.bias) ? constantAt(layer.input(at.bias)) : Tensor();
        if (read != m_streams.end()) {
            const Node* norm = read->second.norm < 0 ? nullptr : &m_graph.node(read->second.norm);
            if (norm && norm->input(2))
                bias = biasWithShifts(layer, bias ? bias : Tensor(Type{DType::F32, {at.channels}}),
                                      constantAt(norm->input(2)));
            if (norm && norm->input(1))
                weight = alongAxis(weight, 1 - at.channelAxis, [&](const Tensor& rows) {
                    return kernels::zip<float>(rows, constantAt(norm->input(1)), rows.type(), std::multiplies());
                });
            weight = rotated(weight, 1 - at.channelAxis);
        }
        if (writes) weight = rotated(weight, at.channelAxis);
        inputs[at.weight] = m_builder.constant(weight);
        if (!bias) return;
        inputs.resize(3);
        inputs[at.bias] = m_builder.constant(writes ? rotated(bias, bias.type().rank() - 1) : bias);
    }

    const Graph& m_graph;
    const NormStreams& m_streams;
    Builder m_builder;
    std::vector<NodeId> m_copyOf;
    /// By size.
    std::map<int64_t, Tensor> m_rotations;
};

GraphPtr rotate(const GraphPtr& graph, PassContext& context) {
    const NormStreams streams = normStreamsOf(*graph);
    context.log.rewrites = static_cast<int>(streams.size());
    return streams.empty() ? graph : share(checkOwnWork([&] { return Rotator(*graph, streams).run(); }));
}

} // namespace

Pass rotateStreams() {
    return {"rotate-streams",
            "Rotates a transformer's residual stream in the weights that write and read it, which spreads its outliers "
            "over "
            "all channels. Its norms do not see that, once their gains have moved into those weights.",
            rotate};
}

} // namespace dg::cures
