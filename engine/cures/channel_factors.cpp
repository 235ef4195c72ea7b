#include "engine/cures/channel_factors.h"

#include "engine/kernels/movement.h"
#include "engine/ops/edge/edge.h"
#include "engine/support/disjoint_sets.h"
#include "engine/support/parallel.h"

#include <cmath>

namespace dg::cures {
namespace {

/// A channel's factor is its share of the tensor's range, to one of these powers. The last leaves the narrow channels
/// room for samples that go further.
constexpr std::array kStrengths{0.25, 0.5, 0.7, 0.8, 0.9};
constexpr double kSmallestShare = 1.0 / 1024;
/// Splitting an activation costs two more ops, so it must gain this much, where the noise is worth it.
constexpr double kSplitGainDb = 3, kHarmlessDb = 36, kLeastGainDb = 1;
/// A part of an output with a smaller share of the range gets a scale of its own.
constexpr double kNarrowOutputShare = 1.0 / 16;
/// A gate is equalized if an eighth of its channels stay below this share of its range.
constexpr double kNarrowGateShare = 1.0 / 4, kGateHeadroom = 2, kSmallestGateFactor = 1.0 / 32;

/// Channels that lie side by side in some tensor, and so compete for its codes.
struct Stream {
    std::vector<Channel> channels;
    /// The layers that read it.
    std::vector<const Node*> readers;
    const Node* gate = nullptr;
    bool isReturned = false;
};

/// What decides how much noise reaches a layer's result.
class LayerNoise {
public:
    LayerNoise(const Graph& graph, const Node& layer, const ChannelLinks& links, const ChannelRanges& ranges)
        : m_layout(graph, layer) {
        const auto at = edge::weightedOperands(layer);
        const Value input = layer.input(at.input);
        Shape row(graph.type(input).rank(), 1);
        row[channelAxisOf(layer)] = m_layout.groups * m_layout.inputsPerGroup;
        m_channels = kernels::broadcast(links.channelsOf.at(input), row).ints();
        for (const int64_t channel : m_channels) m_ranges.push_back(ranges.at(input).at(static_cast<Channel>(channel)));

        const auto weights = graph.producer(layer.input(at.weight)).attrs.tensor("value").values<float>();
        m_energies.resize(m_channels.size());
        for (int64_t output = 0; output < m_layout.outputs; ++output) {
            for (int64_t i = 0; i < m_layout.inputsPerGroup; ++i) {
                float& largest = m_largest.emplace_back();
                for (const float weight : weights.subspan(m_layout.offsetOf(output, i), m_layout.taps)) {
                    largest = std::max(largest, std::fabs(weight));
                    m_energies[m_layout.groupOf(output) * m_layout.inputsPerGroup + i] += weight * weight;
                }
            }
        }
    }

    /// Over the signal, taking the inputs and all rounding errors as independent.
    double with(const std::vector<double>& shares, double strength, const QuantScheme& scheme) const {
        std::vector<float> factors;
        std::vector<double> inputEnergies(m_layout.groups);
        double lowest = 0, highest = 0, signal = 0, amplified = 0;
        for (size_t i = 0; i < m_channels.size(); ++i) {
            const double factor = factors.emplace_back(std::pow(shares[m_channels[i]], strength));
            lowest = std::min(lowest, m_ranges[i].min / factor);
            highest = std::max(highest, m_ranges[i].max / factor);
            signal += m_energies[i] * m_ranges[i].meanSquare();
            amplified += m_energies[i] * factor * factor;
            inputEnergies[i / m_layout.inputsPerGroup] += m_ranges[i].meanSquare() / (factor * factor);
        }
        const double step = scheme.activations.fit({static_cast<float>(lowest), static_cast<float>(highest)}).scale();
        double ofWeights = 0;
        for (int64_t output = 0; output < m_layout.outputs; ++output) {
            const int64_t group = m_layout.groupOf(output), count = m_layout.inputsPerGroup;
            float largest = 0;
            for (int64_t i = 0; i < count; ++i)
                largest = std::max(largest, m_largest[output * count + i] * factors[group * count + i]);
            ofWeights += std::pow(largest / static_cast<double>(scheme.weights.max), 2) * inputEnergies[group];
        }
        // The input was usually rounded once more before its activation, and round-weights will win back half of the
        // weights' part.
        const double noise = (2 * step * step * amplified + ofWeights * static_cast<double>(m_layout.taps) / 2) / 12;
        return signal > 0 ? (noise + clipping(shares, strength, std::max(-lowest, highest))) / signal : 0;
    }

private:
    /// What new samples will lose. It is judged by what each channel's loudest sample would have, had it not been seen.
    double clipping(const std::vector<double>& shares, double strength, double reach) const {
        double error = 0;
        for (size_t i = 0; i < m_channels.size(); ++i) {
            const ChannelRange& range = m_ranges[i];
            if (range.magnitude() == 0 || m_channels[i] == kPinned) continue;
            const double share = std::max(shares[m_channels[i]] * range.runnerUp / range.magnitude(), kSmallestShare);
            const double excess = std::max(range.magnitude() - reach * std::pow(share, strength), 0.0);
            error += m_energies[i] * excess * excess / static_cast<double>(range.count);
        }
        return error;
    }

    WeightLayout m_layout;
    /// These three have an entry for each input channel. An energy is the sum of its weights' squares.
    Ints m_channels;
    std::vector<ChannelRange> m_ranges;
    std::vector<double> m_energies;
    /// For each output and each input of its group.
    std::vector<float> m_largest;
};

/// For each channel, the largest share of a tensor's range that it takes anywhere; 1 if it was never seen to vary.
std::vector<double> sharesOf(const ChannelLinks& links, const ChannelRanges& ranges) {
    std::vector<double> shares(links.count);
    for (const auto& [value, ofChannel] : ranges) {
        float widest = 0;
        for (const auto& [channel, range] : ofChannel) widest = std::max(widest, range.magnitude());
        for (const auto& [channel, range] : ofChannel)
            if (widest > 0)
                shares[channel] =
                    std::max(shares[channel], std::isinf(widest) ? 1 : double{range.magnitude()} / widest);
    }
    for (double& share : shares) share = share == 0 ? 1 : std::max(share, kSmallestShare);
    shares[kPinned] = 1;
    return shares;
}

std::vector<Stream> streamsOf(const Graph& graph, const ChannelLinks& links, const ChannelRanges& ranges) {
    DisjointSets sets;
    for (Channel channel = 0; channel < links.count; ++channel) sets.add();
    const auto anyChannelOf = [&](Value value) { return ranges.at(value).rbegin()->first; };
    for (const auto& [value, ofChannel] : ranges)
        for (const auto& [channel, range] : ofChannel)
            if (channel != kPinned) sets.join(channel, anyChannelOf(value));

    std::map<Channel, Stream> streams;
    const auto streamOf = [&](Value value) -> Stream& { return streams[sets.find(anyChannelOf(value))]; };
    for (const NodeId id : links.layers)
        if (const Value input = graph.node(id).input(edge::weightedOperands(graph.node(id)).input);
            ranges.contains(input)) {
            streamOf(input).readers.push_back(&graph.node(id));
        }
    for (const auto& [id, axis] : links.gates)
        if (const Value input = graph.node(id).input(0); ranges.contains(input)) streamOf(input).gate = &graph.node(id);
    for (const Value output : graph.outputs)
        if (ranges.contains(output)) streamOf(output).isReturned = true;
    for (Channel channel = 1; channel < links.count; ++channel)
        if (const auto stream = streams.find(sets.find(channel)); stream != streams.end())
            stream->second.channels.push_back(channel);

    std::vector<Stream> all;
    for (auto& [first, stream] : streams) all.push_back(std::move(stream));
    return all;
}

/// Without a layer that reads only a pooled summary, as a squeeze-and-excitation does beside the main path.
std::vector<const Node*> mainReadersOf(const Graph& graph, const Stream& stream) {
    const auto isPooled = [&](const Node* layer) {
        const Type& input = graph.type(layer->input(edge::weightedOperands(*layer).input));
        return input.count() == input.size(channelAxisOf(*layer)) * (input.rank() > 1 ? input.size(0) : 1);
    };
    std::vector<const Node*> readers = stream.readers;
    if (!std::ranges::all_of(readers, isPooled)) std::erase_if(readers, isPooled);
    return readers;
}

struct Trade {
    double strength = 0, gainDb = 0;
    /// The signal-to-noise ratio without any factors.
    double plainDb = INFINITY;
};

Trade bestTrade(const std::vector<LayerNoise>& readers, const std::vector<double>& shares, const QuantScheme& scheme) {
    const auto decibelsWith = [&](double strength) {
        double noise = 1e-20;
        for (const LayerNoise& reader : readers) noise += reader.with(shares, strength, scheme);
        return -10 * std::log10(noise);
    };
    Trade best{.plainDb = decibelsWith(0)};
    for (const double strength : kStrengths)
        if (const double gainDb = decibelsWith(strength) - best.plainDb; gainDb > best.gainDb)
            best = {strength, gainDb, best.plainDb};
    return best;
}

/// Gives each narrow part twice the room that it was seen to need.
bool fitOutput(const Stream& stream, const std::vector<double>& shares, ChannelFactors& factors) {
    const auto isNarrow = [&](Channel channel) { return shares[channel] < kNarrowOutputShare; };
    if (std::ranges::none_of(stream.channels, isNarrow)) return false;
    for (const Channel channel : stream.channels)
        if (shares[channel] < 0.25) factors[channel] = static_cast<float>(2 * shares[channel]);
    return true;
}

} // namespace

ChannelFactors chooseFactors(const Graph& graph, const ChannelLinks& links, const ChannelRanges& ranges,
                             const QuantScheme& scheme, PassLog& log) {
    const std::vector<double> shares = sharesOf(links, ranges);
    const std::vector<Stream> streams = streamsOf(graph, links, ranges);
    std::vector<Trade> trades(streams.size());
    parallelFor(std::ssize(streams), [&](int64_t i) {
        std::vector<LayerNoise> readers;
        for (const Node* layer : mainReadersOf(graph, streams[i])) readers.emplace_back(graph, *layer, links, ranges);
        trades[i] = bestTrade(readers, shares, scheme);
    });

    ChannelFactors factors(links.count, 1);
    for (size_t i = 0; i < streams.size(); ++i) {
        const Stream& stream = streams[i];
        const Trade& trade = trades[i];
        if (stream.isReturned) {
            log.rewrites += fitOutput(stream, shares, factors) ? 1 : 0;
        } else if (stream.gate && (trade.gainDb < kSplitGainDb || trade.plainDb > kHarmlessDb)) {
            log.nearMisses.push_back(
                {stream.gate->name,
                 fmt::format(
                     "splitting it would gain an estimated {:.1f} dB on {:.1f}, which is not worth two more ops",
                     trade.gainDb, trade.plainDb)});
        } else if (trade.gainDb >= kLeastGainDb) {
            for (const Channel channel : stream.channels)
                factors[channel] = static_cast<float>(std::pow(shares[channel], trade.strength));
            ++log.rewrites;
        }
    }
    return factors;
}

ChannelFactors chooseGateFactors(const ChannelLinks& links, const ChannelRanges& ranges, PassLog& log) {
    const std::vector<double> shares = sharesOf(links, ranges);
    ChannelFactors factors(links.count, 1);
    for (const auto& [gate, ofChannel] : ranges) {
        const auto isNarrow = [&](const auto& entry) { return shares[entry.first] < kNarrowGateShare; };
        if (std::ranges::count_if(ofChannel, isNarrow) * 8 < std::ssize(ofChannel)) continue;
        for (const auto& [channel, range] : ofChannel)
            factors[channel] =
                static_cast<float>(std::clamp(kGateHeadroom * shares[channel], kSmallestGateFactor, 1.0));
        ++log.rewrites;
    }
    return factors;
}

} // namespace dg::cures
