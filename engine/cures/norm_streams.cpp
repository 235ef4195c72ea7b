#include "engine/cures/norm_streams.h"

#include "engine/cures/channel_links.h"
#include "engine/kernels/movement.h"
#include "engine/ops/edge/edge.h"
#include "engine/support/disjoint_sets.h"

#include <set>

namespace dg::cures {
namespace {

using namespace edge;

/// A rotation takes the square of this in memory.
constexpr int64_t kFewestChannels = 16, kMostChannels = 4096;

/// Walks the graph in order. An op that would not commute with a rotation spoils the streams of its operands.
class StreamFinder {
public:
    explicit StreamFinder(const Graph& graph) : m_graph(graph), m_uses(graph) {
        for (size_t i = 0; i < graph.nodes.size(); ++i) m_streams.add();
    }

    NormStreams find() {
        for (const Node& node : m_graph.nodes) {
            if (!isCompute(node) || node.inputs.empty()) continue;
            const bool isUsable = !node.outputs.empty() && node.type().dtype == DType::F32 &&
                                  isKnown(node.type().shape) && node.type().count() > 0;
            if (isUsable && isPlainLayer(m_graph, node)) {
                visitLayer(node);
                continue;
            }
            const auto result = isUsable ? resultOf(node) : std::nullopt;
            if (result) m_tensors[node.output()] = *result;
            for (const Value operand : node.inputs) {
                if (!m_tensors.contains(operand)) continue;
                if (result) m_streams.join(node.id, operand.node);
                else m_spoiled.push_back(operand.node);
            }
        }
        for (const Value output : m_graph.outputs) m_spoiled.push_back(output.node);

        std::set<int> usable;
        for (const auto& [value, tensor] : m_tensors) {
            const int64_t channels = m_graph.type(value).shape[tensor.axis];
            if (tensor.norm >= 0 && channels >= kFewestChannels && channels <= kMostChannels)
                usable.insert(m_streams.find(value.node));
        }
        for (const NodeId node : m_spoiled) usable.erase(m_streams.find(node));
        std::erase_if(m_tensors, [&](const auto& entry) { return !usable.contains(m_streams.find(entry.first.node)); });
        return m_tensors;
    }

private:
    using Result = std::optional<StreamTensor>;

    bool isConstant(Value value) const {
        return m_graph.producer(value).is(kConstant) && m_graph.type(value).dtype == DType::F32;
    }
    Result tensorAt(Value value) const {
        return m_tensors.contains(value) ? Result(m_tensors.at(value)) : std::nullopt;
    }

    void visitLayer(const Node& layer) {
        const WeightLayout layout(m_graph, layer);
        const Value input = layer.input(weightedOperands(layer).input);
        if (const Result read = tensorAt(input)) {
            // A norm's shifts go into the bias, which is wrong where there is padding.
            const bool pads =
                layer.is(kConvolution) && (layer.attrs.flag("transposed") || layer.attrs.pair("padding") != Ints{0, 0});
            const bool losesShifts = read->norm >= 0 && m_graph.node(read->norm).input(2) && (pads || layer.is(kMm));
            if (read->axis != channelAxisOf(layer) || layout.groups > 1 || losesShifts) m_spoiled.push_back(input.node);
        }
        if (layout.groups == 1) m_tensors[layer.output()] = {channelAxisOf(layer)};
    }

    Result resultOf(const Node& node) const {
        if (node.is(kEmbedding))
            return isConstant(node.input(0)) ? Result(StreamTensor{node.type().rank() - 1}) : std::nullopt;
        if (node.is(kAdd) || node.is(kSub) || node.is(kCat)) return ofTerms(node);
        const Result operand = tensorAt(node.input(0));
        if (!operand) return {};
        if (node.is(kLayerNorm) || node.is(kRmsNorm)) return ofNorm(node, *operand);
        const bool scales = node.is(kMul) && isConstant(node.input(1)) && m_graph.type(node.input(1)).count() == 1;
        if (scales && operand->norm < 0 && node.type() == m_graph.type(node.input(0))) return operand;
        const auto axis = axisAfter(node, operand->axis);
        return axis ? Result(StreamTensor{*axis, operand->norm}) : std::nullopt;
    }

    Result ofNorm(const Node& norm, StreamTensor operand) const {
        const auto isUsable = [&](Value affine) { return !affine || isConstant(affine); };
        const auto isUnused = [&](Value result) { return result.index == 0 || m_uses.of(result).empty(); };
        if (operand.norm >= 0 || operand.axis != norm.type().rank() - 1 ||
            norm.attrs.ints("normalized_shape").size() != 1)
            return {};
        if (!isUsable(norm.input(1)) || !isUsable(norm.input(2)) || !std::ranges::all_of(norm.results(), isUnused))
            return {};
        return StreamTensor{operand.axis, norm.id};
    }

    /// Each operand is a constant, or a whole stream that has not been through a norm.
    Result ofTerms(const Node& node) const {
        Result result;
        for (const Value term : node.inputs) {
            if (isConstant(term)) continue;
            const Result operand = tensorAt(term);
            if (!operand || operand->norm >= 0) return {};
            const int64_t axis = operand->axis + node.type().rank() - m_graph.type(term).rank();
            if ((result && result->axis != axis) || m_graph.type(term).shape[operand->axis] != node.type().shape[axis])
                return {};
            result = StreamTensor{axis};
        }
        return result;
    }

    /// For an op that only moves or averages whole rows of channels.
    std::optional<int64_t> axisAfter(const Node& node, int64_t axis) const {
        const Type& operand = m_graph.type(node.input(0));
        const Shape& shape = node.type().shape;
        if (node.is(kPermute))
            return kernels::inverseOrder(kernels::checkedOrder(node.attrs.ints("dims"), operand.rank()))[axis];
        if (node.is(kView) || node.is(kClone)) {
            for (int64_t found = 0; found < std::ssize(shape); ++found)
                if (shape[found] == operand.shape[axis] &&
                    contiguousStrides(shape)[found] == contiguousStrides(operand.shape)[axis])
                    return found;
            return std::nullopt;
        }
        Ints others;
        if (node.is(kSlice) || node.is(kSelect)) others = {sliceRange(node.attrs, operand).axis};
        else if (node.is(kMean)) others = reducedAxes(node.attrs, operand.rank());
        if (others.empty() || std::ranges::count(others, axis) > 0) return std::nullopt;
        if (node.type().rank() == operand.rank()) return axis;
        return axis - std::ranges::count_if(others, [=](int64_t other) { return other < axis; });
    }

    const Graph& m_graph;
    Uses m_uses;
    /// By the node that gives each tensor.
    DisjointSets m_streams;
    NormStreams m_tensors;
    std::vector<NodeId> m_spoiled;
};

} // namespace

NormStreams normStreamsOf(const Graph& graph) { return StreamFinder(graph).find(); }

} // namespace dg::cures
