#pragma once

#include "engine/cures/channel_ranges.h"
#include "engine/ir/pass_log.h"

// How far each narrow channel is amplified.
namespace dg::cures {

/// Amplifying a channel lowers the noise of its codes, and raises that of the weights that read it. This finds the best
/// trade for each stream of linked tensors. `log` gets those that were changed, and those that nearly were.
ChannelFactors chooseFactors(const Graph& graph, const ChannelLinks& links, const ChannelRanges& ranges,
                             const QuantScheme& scheme, PassLog& log);

/// A gate that is all but shut for most channels has few codes left for them. This amplifies those. `ranges` holds only
/// the gates.
ChannelFactors chooseGateFactors(const ChannelLinks& links, const ChannelRanges& ranges, PassLog& log);

} // namespace dg::cures
