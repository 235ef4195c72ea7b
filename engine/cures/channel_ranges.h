#pragma once

#include "engine/cures/channel_links.h"
#include "engine/data/samples.h"
#include "engine/support/job.h"

// The range of each channel of a graph's tensors, on the calibration samples.
namespace dg::cures {

struct ChannelRange {
    /// With more values of the same samples.
    void merge(const ChannelRange& other);
    void addSample(const ChannelRange& sample);
    float magnitude() const { return std::max(-min, max); }
    double meanSquare() const { return count == 0 ? 0 : squares / static_cast<double>(count); }

    /// Widened to hold zero, as a range of codes is. What the tensor's readers discard is left out.
    float min = 0, max = 0;
    double squares = 0;
    int64_t count = 0;
    /// The largest magnitude in any sample but the one that has the largest of all.
    float runnerUp = 0;
};

/// For each tensor in the links.
using ChannelRanges = std::map<Value, std::map<Channel, ChannelRange>>;

ChannelRanges measureChannels(const Graph& graph, const ChannelLinks& links, SampleStream& samples, const Job& job);

} // namespace dg::cures
