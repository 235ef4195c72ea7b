#pragma once

#include "engine/ir/graph.h"

#include <map>

// A residual stream that only linear layers write, and that is read only through norms and linear layers, can be held
// in any basis: a norm does not see a rotation that keeps the mean.
namespace dg::cures {

struct StreamTensor {
    /// The one that runs over the stream's channels.
    int64_t axis = 0;
    /// If it comes after a norm: that one, whose gains and shifts the layers that read it can take over.
    NodeId norm = -1;
};

/// The tensors of all such streams that have a norm.
using NormStreams = std::map<Value, StreamTensor>;

NormStreams normStreamsOf(const Graph& graph);

} // namespace dg::cures
