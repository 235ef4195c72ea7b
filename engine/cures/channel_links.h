#pragma once

#include "engine/quantize/scheme.h"

#include <map>
#include <set>

// Which elements of a graph's tensors can be divided by a factor without changing its result, because the layers around
// them can take the factor into their weights.
namespace dg::cures {

/// A number for each set of elements that must share one factor.
using Channel = int;
/// The channel of the elements whose factor must be 1.
constexpr Channel kPinned = 0;

/// For each channel, what its values are divided by: at most 1.
using ChannelFactors = std::vector<float>;

/// Only one operand of a product can hand its channels on. The smaller is a gate, as in squeeze-and-excitation.
enum class Carrier { Larger, Smaller };

struct LinkSettings {
    /// One for each node: only an op that the target quantizes is worth splitting.
    std::vector<QuantPattern> patterns;
    /// Whether an output may get a scale for each channel.
    bool scalesOutputs = false;
    Carrier carrier = Carrier::Larger;
};

/// A layer's weights as [outputs][inputs of a group][taps], wherever they lie in their tensor.
struct WeightLayout {
    WeightLayout(const Graph& graph, const Node& layer);

    int64_t offsetOf(int64_t output, int64_t inputOfGroup) const {
        return (outputsFirst ? output * inputsPerGroup + inputOfGroup : inputOfGroup * outputs + output) * taps;
    }
    int64_t groupOf(int64_t output) const { return output / (outputs / groups); }

    int64_t outputs = 0, inputsPerGroup = 0, taps = 1, groups = 1;
    bool outputsFirst = true;
};

struct ChannelLinks {
    /// For each tensor that is not pinned as a whole: its elements' channels, as f32 that broadcasts to its shape.
    std::map<Value, Tensor> channelsOf;
    int count = 0;
    /// The weighted ops that take factors in, on both sides.
    std::set<NodeId> layers;
    /// The activations that are x times a gate, which needs the true values; with their operand's axis of channels.
    std::map<NodeId, int64_t> gates;
    /// The operands of a cat at an output, each of which may be multiplied to fit the others.
    std::map<std::pair<NodeId, size_t>, Channel> outputParts;
};

ChannelLinks linkChannels(const Graph& graph, const LinkSettings& settings);

/// Whether the node is a weighted op in f32 whose weights and bias are constants, with one value for each channel.
bool isPlainLayer(const Graph& graph, const Node& node);
/// The axis of a weighted op's input and result that runs over channels.
int64_t channelAxisOf(const Node& layer);

} // namespace dg::cures
