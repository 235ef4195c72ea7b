#pragma once

#include "engine/ir/graph.h"
#include "engine/ir/node_memo.h"
#include "engine/support/job.h"

// Runs a graph on the host.
namespace dg {

/// Sees each node's results, some of which may be empty if nothing uses them, and may replace them.
/// `partition` is the number of the delegate whose body holds the node, or -1.
using Watcher = std::function<void(const Node& node, Tensors& results, int partition)>;

/// Watching only `Layers` leaves out the sums that a TOSA convolution hands to its RESCALE, and the image that a TFLite
/// PAD hands to a depthwise convolution. Each pair then runs as one.
enum class Watching { AllNodes, Layers };

/// What the runs of one graph have in common. Threads may share it.
class Executable {
public:
    /// For `Many`, each node keeps its factors, its tables or its decomposition.
    enum class Runs { One, Many };

    /// With `Around`, an op that cannot be run, and all that depends on it, gives empty tensors and is not watched.
    enum class Obstacles { Refuse, Around };

    explicit Executable(const Graph& graph, Runs runs = Runs::Many, Obstacles obstacles = Obstacles::Refuse);

    const Graph& graph() const { return m_graph; }
    const Uses& uses() const { return m_uses; }
    NodeMemo* memoOf(const Node& node) const { return m_memos ? &m_memos[node.id] : nullptr; }
    /// Null unless the node is a constant.
    const Tensor* constantOf(NodeId node) const { return m_constants[node]; }
    /// Whether the node is a PAD that its user can do.
    bool isOptionalPad(NodeId node) const { return m_isOptionalPad[node]; }
    /// The op that cannot be run, and that this node is or depends on. Mostly null.
    const Node* obstacleTo(NodeId node) const { return m_obstacles.empty() ? nullptr : m_obstacles[node]; }

private:
    const Graph& m_graph;
    Uses m_uses;
    std::vector<const Tensor*> m_constants;
    std::vector<bool> m_isOptionalPad;
    std::vector<const Node*> m_obstacles;
    std::unique_ptr<NodeMemo[]> m_memos;
};

/// Runs a graph of any op set a node at a time, and frees each value after its last use.
class Interpreter {
public:
    Interpreter(const Executable& executable, const Tensors& inputs, Watcher watcher, Job job, Watching watching);

    /// Runs the next node, which may be inside a delegate. False if there is none.
    bool step();
    /// Runs the rest, and gives the outputs.
    Tensors finish();

private:
    Tensor valueOf(Value value) const;
    Tensors takeOperands(const Node& node);
    bool stepInDelegate(const Node& node);
    bool isLeftToItsUser(NodeId pad) const;
    Tensors resultsOf(const Node& node, const Tensors& operands) const;

    const Executable& m_executable;
    const Graph& m_graph;
    const Uses& m_uses;
    Watcher m_watcher;
    Job m_job;
    Watching m_watching;
    std::vector<Tensors> m_results;
    NodeId m_next = 0;
    int m_partition = -1;
    std::shared_ptr<const Executable> m_delegateBody;
    std::unique_ptr<Interpreter> m_delegate;
};

Tensors run(const Executable& executable, const Tensors& inputs, const Watcher& watcher = nullptr, const Job& job = {});
Tensors run(const Graph& graph, const Tensors& inputs, const Watcher& watcher = nullptr, const Job& job = {});

/// Runs one node.
Tensors evaluate(const Node& node, const Tensors& inputs);

/// The first node that cannot be run, if any.
const Node* firstOpaque(const Graph& graph);
/// "sort (aten.sort.default) cannot be run: ...", with what to do.
std::string obstacleText(const Node& opaque);
/// Rejects a graph that has one, and says what to do.
void requireRunnable(const Graph& graph);

} // namespace dg
