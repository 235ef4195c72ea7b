#pragma once

#include "engine/simulate/interpreter.h"

#include <functional>
#include <map>

// Runs a model with state as consecutive calls.
namespace dg {

bool hasState(const Graph& graph);
/// Side by side, or in turn, as when each call needs the state that the one before it leaves.
void forEachCall(bool inTurn, int64_t count, const std::function<void(int64_t)>& call);

/// Makes the runs of one graph consecutive calls, as on the device: each starts from the state that the last one
/// stored.
class CarriedState {
public:
    /// Without state, threads may share it.
    explicit CarriedState(const Graph& graph);

    /// The next call.
    Tensors run(const Executable& executable, const Tensors& inputs, const Job& job);
    /// For a run with a watcher of its own: call it from there, before the results are looked at.
    void watch(const Node& node, Tensors& results, int partition);

private:
    /// Empty until the first call has stored it.
    std::map<NodeId, Tensor> m_stored;
};

} // namespace dg
