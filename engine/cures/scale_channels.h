#pragma once

#include "engine/cures/channel_links.h"

// Applies the factors of equalization to a graph.
namespace dg::cures {

/// A graph with the same result, in which each linked tensor is divided by its channels' factors.
Graph scaleChannels(const Graph& graph, const ChannelLinks& links, const ChannelFactors& factors);

} // namespace dg::cures
