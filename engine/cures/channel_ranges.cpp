#include "engine/cures/channel_ranges.h"

#include "engine/kernels/elementwise.h"
#include "engine/kernels/movement.h"
#include "engine/kernels/tiles.h"
#include "engine/quantize/kept_ranges.h"
#include "engine/quantize/observe_samples.h"

namespace dg::cures {
namespace {

/// A tensor's channels as they lie in memory. Within a block, such as one head of attention, runs of `run` elements
/// take `length` places in turn, over and over.
struct ChannelCycle {
    ChannelCycle(const Tensor& ofElements, const Shape& shape) : channels(ofElements.ints()) {
        Shape own = ofElements.shape();
        for (; !own.empty() && own.back() == 1; own.pop_back()) run *= shape[own.size() - 1];
        for (; !own.empty() && own.back() == shape[own.size() - 1]; own.pop_back()) length *= own.back();
        while (!own.empty() && own.back() == 1) own.pop_back();
        const Tensor starts = kernels::generate<int64_t>({DType::I64, own}, [&](int64_t i) { return i * length; });
        firstPlaces = kernels::broadcast(starts, Shape(shape.begin(), shape.begin() + std::ssize(own))).ints();
    }

    /// One for each place.
    Ints channels;
    /// One for each block.
    Ints firstPlaces;
    int64_t run = 1, length = 1;
};

using Places = std::vector<ChannelRange>;

/// For runs of one element. In arrays of their own, the three figures vectorize.
Places rangesOfColumns(std::span<const float> values, size_t columns) {
    std::vector<float> lowest(columns), highest(columns), squares(columns);
    for (size_t first = 0; first < values.size(); first += columns) {
        for (size_t i = 0; i < columns; ++i) {
            const float value = values[first + i];
            lowest[i] = value < lowest[i] ? value : lowest[i];
            highest[i] = value > highest[i] ? value : highest[i];
            squares[i] += value * value;
        }
    }
    Places places;
    for (size_t i = 0; i < columns; ++i)
        places.push_back({lowest[i], highest[i], squares[i], static_cast<int64_t>(values.size() / columns)});
    return places;
}

Places rangesInBlock(std::span<const float> values, const ChannelCycle& cycle) {
    if (cycle.run == 1) return rangesOfColumns(values, cycle.length);
    Places places(cycle.length);
    while (!values.empty()) {
        for (ChannelRange& place : places) {
            const Range range = finiteRangeOf(values.first(cycle.run)).value_or(Range());
            place.merge(
                {range.min, range.max, kernels::tiles::dot(values.data(), values.data(), cycle.run), cycle.run});
            values = values.subspan(cycle.run);
        }
    }
    return places;
}

Places rangesIn(std::span<const float> values, const ChannelCycle& cycle) {
    Places places(cycle.channels.size());
    const size_t blockSize = values.size() / cycle.firstPlaces.size();
    for (int64_t place : cycle.firstPlaces) {
        for (const ChannelRange& range : rangesInBlock(values.first(blockSize), cycle)) places[place++].merge(range);
        values = values.subspan(blockSize);
    }
    return places;
}

} // namespace

void ChannelRange::merge(const ChannelRange& other) {
    min = std::min(min, other.min);
    max = std::max(max, other.max);
    squares += other.squares;
    count += other.count;
    runnerUp = std::max(runnerUp, other.runnerUp);
}

void ChannelRange::addSample(const ChannelRange& sample) {
    runnerUp = std::max(runnerUp, std::min(magnitude(), sample.magnitude()));
    merge(sample);
}

ChannelRanges measureChannels(const Graph& graph, const ChannelLinks& links, SampleStream& samples, const Job& job) {
    std::map<Value, ChannelCycle> cycles;
    for (const auto& [value, channels] : links.channelsOf) cycles.try_emplace(value, channels, graph.type(value).shape);

    using Seen = std::map<Value, Places>;
    Seen all;
    const auto record = [&](Seen& seen, Value value, const Tensor& tensor) {
        if (cycles.contains(value)) seen[value] = rangesIn(tensor.values<float>(), cycles.at(value));
    };
    const auto merge = [&](Seen& seen, const Sample&) {
        all.merge(seen);
        for (const auto& [value, places] : seen) {
            Places& earlier = all.at(value);
            for (size_t i = 0; i < places.size(); ++i) earlier[i].addSample(places[i]);
        }
    };
    observeSamples<Seen>(graph, samples, job, "Measuring channels", record, merge);

    const KeptRanges kept = keptRangesOf(graph);
    ChannelRanges ranges;
    for (const auto& [value, places] : all) {
        auto& ofChannel = ranges[value];
        for (size_t i = 0; i < places.size(); ++i)
            ofChannel[static_cast<Channel>(cycles.at(value).channels[i])].merge(places[i]);
        if (!kept.contains(value) || graph.producer(value).sourceTensor.channelFactors) continue;
        for (auto& [channel, range] : ofChannel) {
            range.min = std::max(range.min, std::min(kept.at(value).min, 0.0F));
            range.max = std::min(range.max, std::max(kept.at(value).max, 0.0F));
            range.runnerUp = std::min(range.runnerUp, range.magnitude());
        }
    }
    return ranges;
}

} // namespace dg::cures
