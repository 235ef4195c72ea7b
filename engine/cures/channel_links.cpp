#include "engine/cures/channel_links.h"

#include "engine/kernels/elementwise.h"
#include "engine/kernels/rows.h"
#include "engine/ops/edge/edge.h"
#include "engine/simulate/interpreter.h"
#include "engine/support/disjoint_sets.h"

#include <cmath>

namespace dg::cures {
namespace {

using namespace edge;

constexpr int64_t kMostNumberedChannels = 1 << 23;

Tensor oneChannel(Channel channel, int64_t rank) {
    return Tensor::of({DType::F32, Shape(rank, 1)}, {static_cast<double>(channel)});
}

Tensor withRank(const Tensor& channels, int64_t rank) {
    Shape shape = channels.shape();
    shape.insert(shape.begin(), rank - std::ssize(shape), 1);
    return channels.reshaped(shape);
}

/// With size 1 on each axis along which nothing changes.
Tensor compacted(Tensor channels) {
    for (int64_t axis = 0; axis < channels.type().rank(); ++axis) {
        if (channels.shape()[axis] == 1) continue;
        const Tensor first = kernels::slice(channels, axis, 0, 1);
        if (kernels::broadcast(first, channels.shape()) == channels) channels = first;
    }
    return channels;
}

/// Nothing if they change along several.
std::optional<int64_t> onlyAxisOf(const Tensor& channels) {
    const Shape& shape = channels.shape();
    const auto longest = std::ranges::max_element(shape);
    if (longest == shape.end() || *longest != channels.count()) return std::nullopt;
    return longest - shape.begin();
}

/// Whether f(a × x) is a × f(x) for each positive a, or else once an upper bound is scaled too.
bool isHomogeneous(const Node& node) {
    if (!node.op->has(Clamps)) return node.is(kLeakyRelu) || node.is(kPrelu) || node.is(kAbs) || node.is(kNeg);
    const Bounds bounds = clampBounds(node);
    return (bounds.min == 0 && bounds.max > 0) || (std::isinf(bounds.min) && bounds.max == 0);
}

/// Walks the graph in order. An op hands its operands' channels on, joining those that meet; any other op pins them.
class Linker {
public:
    Linker(const Graph& graph, const LinkSettings& settings) : m_graph(graph), m_settings(settings), m_uses(graph) {
        m_sets.add();
        findOutputMoves();
    }

    ChannelLinks link() {
        for (const Node& node : m_graph.nodes) {
            m_handled.clear();
            const bool isUsable = isCompute(node) && !node.inputs.empty() && !node.outputs.empty() &&
                                  node.type().dtype == DType::F32 && node.type().count() > 0;
            if (Tensor channels = isUsable ? resultOf(node) : Tensor())
                m_links.channelsOf[node.output()] = withRank(channels, node.type().rank());
            for (size_t i = 0; i < node.inputs.size(); ++i)
                if (!m_handled.contains(i)) pin(node.inputs[i]);
        }
        for (const Value output : m_graph.outputs) {
            const Tensor channels = channelsOf(output);
            const bool isOnlyReturned = m_uses.of(output).size() == 1;
            if (channels && !(m_settings.scalesOutputs && isOnlyReturned && onlyAxisOf(channels))) pin(output);
        }
        return resolved();
    }

private:
    void findOutputMoves() {
        for (auto node = m_graph.nodes.rbegin(); node != m_graph.nodes.rend(); ++node) {
            const auto endsInOutput = [&](NodeId user) {
                return user == Uses::kReturned || m_outputMoves.contains(user);
            };
            if (m_settings.scalesOutputs && node->op->has(MovesData) && node->outputs.size() == 1 &&
                std::ranges::all_of(m_uses.of(node->output()), endsInOutput))
                m_outputMoves.insert(node->id);
        }
    }

    bool isConstant(Value value) const { return m_graph.producer(value).is(kConstant); }

    /// Empty if it is pinned.
    Tensor channelsOf(Value value) const {
        const auto found = m_links.channelsOf.find(value);
        return found == m_links.channelsOf.end() ? Tensor() : found->second;
    }

    /// The operand's channels, which the node then answers for.
    Tensor take(const Node& node, size_t operand) {
        m_handled.insert(operand);
        return channelsOf(node.input(operand));
    }

    Channel newChannel() { return m_links.count = m_sets.add(); }

    /// Empty once there are too many for f32 to tell apart.
    Tensor newChannels(const Type& type, int64_t axis) {
        if (m_links.count + type.shape[axis] > kMostNumberedChannels) return {};
        Shape shape(type.rank(), 1);
        Floats channels(shape[axis] = type.shape[axis]);
        for (double& channel : channels) channel = newChannel();
        return Tensor::of({DType::F32, shape}, channels);
    }

    /// Elementwise, with broadcasting. An empty tensor is pinned.
    Tensor joined(const Tensor& first, const Tensor& second) {
        const Tensor a = first ? first : oneChannel(kPinned, 0), b = second ? second : oneChannel(kPinned, 0);
        const Shape shape = kernels::broadcastShape(a.shape(), b.shape());
        const Tensor left = kernels::broadcast(a, shape), right = kernels::broadcast(b, shape);
        const auto ofLeft = left.values<float>(), ofRight = right.values<float>();
        for (size_t i = 0; i < ofLeft.size(); ++i)
            m_sets.join(static_cast<Channel>(ofLeft[i]), static_cast<Channel>(ofRight[i]));
        return first && second ? (first.count() >= second.count() ? first : second) : Tensor();
    }

    void pin(Value value) {
        if (const Tensor channels = channelsOf(value)) joined(channels, {});
    }

    /// Joins the channels along these axes.
    Tensor evenAlong(Tensor channels, const Ints& axes) {
        for (const int64_t axis : axes) {
            if (!channels || channels.shape()[axis] == 1) continue;
            const Tensor first = kernels::slice(channels, axis, 0, 1);
            joined(channels, first);
            channels = first;
        }
        return channels;
    }

    Tensor evenExceptAlong(const Tensor& channels, int64_t axis) {
        Ints others = kernels::identityOrder(channels ? channels.type().rank() : 0);
        std::erase(others, axis);
        return evenAlong(channels, others);
    }

    /// Empty if the result is pinned.
    Tensor resultOf(const Node& node) {
        if (isPlainLayer(m_graph, node)) return ofLayer(node);
        if (node.is(kLayerNorm) || node.is(kRmsNorm)) return ofNorm(node);
        if (isHomogeneous(node)) return take(node, 0);
        if (node.is(kHardswish) || node.is(kSilu) || node.is(kGelu) || node.is(kSigmoid)) return ofGate(node);
        if (node.is(kAdd) || node.is(kSub)) return ofSum(node);
        if (node.is(kMul)) return ofProduct(node);
        // Each column of attention's values gives one column of its result.
        if (node.is(kBmm) && node.input(0) != node.input(1)) return evenAlong(take(node, 1), {1});
        if (node.is(kMean) || node.is(kSum) || node.is(kAmax) || node.is(kAmin)) return ofReduction(node);
        const bool pools = node.is(kAvgPool) || node.is(kAdaptiveAvgPool) || node.is(kMaxPool) ||
                           node.is(kUpsampleNearest) || node.is(kUpsampleBilinear);
        if (pools) return evenExceptAlong(take(node, 0), node.type().rank() - 3);
        if (node.is(kPad)) return ofPad(node);
        return node.op->has(MovesData) && node.outputs.size() == 1 ? ofMove(node) : Tensor();
    }

    Tensor ofLayer(const Node& layer) {
        evenExceptAlong(take(layer, weightedOperands(layer).input), channelAxisOf(layer));
        m_links.layers.insert(layer.id);
        return newChannels(layer.type(), channelAxisOf(layer));
    }

    Tensor ofNorm(const Node& norm) {
        const bool hasGains = norm.input(1) && isConstant(norm.input(1)) && m_graph.type(norm.input(1)).rank() == 1;
        if (!hasGains || (norm.input(2) && !isConstant(norm.input(2)))) return {};
        return newChannels(norm.type(), norm.type().rank() - 1);
    }

    Tensor ofGate(const Node& gate) {
        const Value operand = gate.input(0);
        const Tensor channels = channelsOf(operand);
        const auto axis = channels ? onlyAxisOf(channels) : std::nullopt;
        const bool isApproximate = gate.is(kGelu) && gate.attrs.text("approximate") != "none";
        if (!axis || isApproximate || m_settings.patterns[gate.id].role == Role::Float) return {};
        if (gate.is(kSigmoid)) {
            const Node* product = m_uses.onlyUser(gate.output());
            if (!product || !product->is(kMul) || std::ranges::count(product->inputs, operand) == 0) return {};
        } else if (!gate.is(kSilu) && !(m_links.layers.contains(operand.node) && m_uses.onlyUser(operand))) {
            // Their gates go up to 6 and to 2, which the layer before them must divide by.
            return {};
        }
        m_links.gates[gate.id] = *axis;
        take(gate, 0);
        return gate.is(kSigmoid) ? Tensor() : channels;
    }

    /// A constant is divided by the factors of what it is added to.
    Tensor ofSum(const Node& sum) {
        for (const size_t i : {0, 1})
            if (isConstant(sum.input(i))) return take(sum, 1 - i);
        const Tensor first = take(sum, 0);
        return joined(first, take(sum, 1));
    }

    Tensor ofProduct(const Node& product) {
        if (product.input(0) == product.input(1)) return {};
        if (!channelsOf(product.input(0)) || !channelsOf(product.input(1)))
            return take(product, channelsOf(product.input(0)) ? 0 : 1);
        const bool startsLarger = m_graph.type(product.input(0)).count() >= m_graph.type(product.input(1)).count();
        return take(product, startsLarger == (m_settings.carrier == Carrier::Larger) ? 0 : 1);
    }

    Tensor ofReduction(const Node& node) {
        const Ints axes = reducedAxes(node.attrs, m_graph.type(node.input(0)).rank());
        const Tensor channels = evenAlong(take(node, 0), axes);
        if (!channels) return {};
        return channels.reshaped(kernels::reducedShape(channels.shape(), axes, node.attrs.flag("keepdim")));
    }

    Tensor ofPad(const Node& pad) {
        if (pad.attrs.number("value") != 0) return {};
        const Padding padding = padAmounts(pad.attrs, pad.type().rank());
        Ints axes = kernels::identityOrder(pad.type().rank());
        std::erase_if(axes, [&](int64_t axis) { return padding.before[axis] == 0 && padding.after[axis] == 0; });
        return evenAlong(take(pad, 0), axes);
    }

    /// A class token is divided by the factors of the tokens that it joins.
    Tensor ofCatWithConstant(const Node& cat) {
        const Ints axis{normalAxis(cat.attrs.integer("dim"), cat.type().rank())};
        const auto isComputed = [&](Value part) { return !isConstant(part); };
        if (std::ranges::count_if(cat.inputs, isComputed) != 1) return {};
        return evenAlong(take(cat, std::ranges::find_if(cat.inputs, isComputed) - cat.inputs.begin()), axis);
    }

    Tensor ofMove(const Node& move) {
        const bool joinsOutput = move.is(kCat) && m_outputMoves.contains(move.id);
        const auto isFixed = [&](Value operand) { return isConstant(operand); };
        if (std::ranges::any_of(move.inputs, isFixed)) return move.is(kCat) ? ofCatWithConstant(move) : Tensor();
        const auto isUsable = [&](Value part) {
            return m_graph.type(part).dtype == DType::F32 && m_graph.type(part).count() > 0;
        };
        const auto isFree = [&](Value operand) { return static_cast<bool>(channelsOf(operand)); };
        if (!std::ranges::all_of(move.inputs, isUsable) || (!joinsOutput && std::ranges::none_of(move.inputs, isFree)))
            return {};

        Tensors operands;
        for (size_t i = 0; i < move.inputs.size(); ++i) {
            const bool isPart = joinsOutput && !m_joinedOutputs.contains(move.inputs[i].node);
            Tensor channels = isPart ? oneChannel(m_links.outputParts[{move.id, i}] = newChannel(), 0) : take(move, i);
            operands.push_back(
                kernels::broadcast(channels ? channels : oneChannel(kPinned, 0), m_graph.type(move.inputs[i]).shape));
        }
        if (joinsOutput || m_joinedOutputs.contains(move.input(0).node)) m_joinedOutputs.insert(move.id);
        return compacted(evaluate(move, operands).front());
    }

    /// With one number for each set of joined channels.
    ChannelLinks resolved() {
        for (auto& [value, channels] : m_links.channelsOf) {
            Floats numbers = channels.doubles();
            for (double& number : numbers) number = m_sets.find(static_cast<Channel>(number));
            channels = compacted(Tensor::of(channels.type(), numbers));
        }
        std::erase_if(m_links.channelsOf, [](const auto& entry) {
            return entry.second.count() == 1 && entry.second.doubles().front() == kPinned;
        });
        for (auto& [part, channel] : m_links.outputParts) channel = m_sets.find(channel);
        ++m_links.count;
        return std::move(m_links);
    }

    const Graph& m_graph;
    const LinkSettings& m_settings;
    Uses m_uses;
    DisjointSets m_sets;
    ChannelLinks m_links;
    /// The moves that lead only to outputs, and those of them that come after a cat.
    std::set<NodeId> m_outputMoves, m_joinedOutputs;
    /// Of the node that is being visited.
    std::set<size_t> m_handled;
};

} // namespace

WeightLayout::WeightLayout(const Graph& graph, const Node& layer) {
    const auto at = weightedOperands(layer);
    const Shape& shape = graph.type(layer.input(at.weight)).shape;
    outputs = at.channels;
    inputsPerGroup = shape[1 - at.channelAxis];
    outputsFirst = at.channelAxis == 0;
    if (!layer.is(kConvolution)) return;
    taps = shape[2] * shape[3];
    groups = layer.attrs.integer("groups");
}

bool isPlainLayer(const Graph& graph, const Node& node) {
    if (!node.op->has(Weighted) || node.type().dtype != DType::F32 || node.type().count() == 0) return false;
    const auto at = weightedOperands(node);
    const Node& weight = graph.producer(node.input(at.weight));
    if (!weight.is(kConstant) || weight.type().count() == 0 || weight.type().size(at.channelAxis) != at.channels)
        return false;
    if (node.is(kAddmm) && (node.attrs.number("alpha") != 1 || node.attrs.number("beta") != 1)) return false;
    const Value bias = node.input(at.bias);
    return !bias || (graph.producer(bias).is(kConstant) && graph.type(bias).count() == at.channels &&
                     graph.type(bias).rank() > 0 && graph.type(bias).size(-1) == at.channels);
}

int64_t channelAxisOf(const Node& layer) { return layer.is(kConvolution) ? 1 : layer.type().rank() - 1; }

ChannelLinks linkChannels(const Graph& graph, const LinkSettings& settings) { return Linker(graph, settings).link(); }

} // namespace dg::cures
