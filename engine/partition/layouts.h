#pragma once

#include "engine/ir/graph.h"

// Where images are held channels-last.
namespace dg {

/// Which ops an NPU runs channels-last (NHWC). Convolutions and pools must; an op that works in any layout follows
/// its neighbours, so that transposes are only needed where such a region ends.
class Layouts {
public:
    explicit Layouts(const Graph& graph);

    bool channelsLast(NodeId node) const { return m_channelsLast[node]; }

private:
    std::vector<bool> m_channelsLast;
};

} // namespace dg
