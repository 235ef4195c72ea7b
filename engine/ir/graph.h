#pragma once

#include "engine/ir/attrs.h"

#include <compare>

// The one intermediate representation: nodes, values, and where they came from.
namespace dg {

struct OpDef;
using NodeId = int32_t;
using OriginId = int32_t;

/// One result of a node. The default value stands for an optional operand that is left out.
struct Value {
    NodeId node = -1;
    int32_t index = 0;

    explicit operator bool() const { return node >= 0; }
    auto operator<=>(const Value&) const = default;
};
using Values = std::vector<Value>;

/// A node as it was in the user's file.
struct Origin {
    std::string name, op;
    std::string module, moduleType;
    /// "model.py:41", and the code on that line.
    std::string source, code;
};
using Origins = std::vector<Origin>;

/// Which imported node's result a node holds, and how it is encoded: what lets steps be compared layer by layer.
struct SourceTensor {
    OriginId origin = -1;
    QuantPtr quant;
    bool channelsLast = false;
    /// Where channels were equalized: what the node's values must be multiplied by. It broadcasts to the result.
    std::shared_ptr<const Tensor> channelFactors = nullptr;

    explicit operator bool() const { return origin >= 0; }
};

struct Node {
    NodeId id = -1;
    const OpDef* op = nullptr;
    /// Unique in its graph: `origin`, or `origin/op#k` for one of several that came from it.
    std::string name;
    Values inputs;
    Attrs attrs;
    Types outputs;
    /// The first is the one that the node is named after.
    std::vector<OriginId> origins;
    SourceTensor sourceTensor;

    bool is(const OpDef& other) const { return op == &other; }
    Value input(size_t index) const { return index < inputs.size() ? inputs[index] : Value{}; }
    Value output(int32_t index = 0) const { return {id, index}; }
    Values results() const;
    const Type& type() const { return outputs.front(); }
    /// "aten.mean.dim". For an opaque node, the name that it had in the file.
    std::string_view opName() const;
    /// "mean"
    std::string_view shortOpName() const;
};

/// "aten.mean.dim" gives "mean"; "tfl.CONV_2D" gives "CONV_2D".
std::string_view shortName(std::string_view opName);

/// Every stage, from ATen to an artifact, is one of these. Nodes are in execution order, and a node's id is its index.
struct Graph {
    std::vector<Node> nodes;
    std::vector<NodeId> inputs;
    Values outputs;
    std::shared_ptr<const Origins> origins;

    const Node& node(NodeId id) const { return nodes[id]; }
    const Node& producer(Value value) const { return nodes[value.node]; }
    const Type& type(Value value) const { return nodes[value.node].outputs[value.index]; }
    const Origin& origin(OriginId id) const { return (*origins)[id]; }
    const Node* find(std::string_view name) const;
};

inline GraphPtr share(Graph graph) { return std::make_shared<const Graph>(std::move(graph)); }

/// The reverse edges of a graph.
class Uses {
public:
    /// Stands among the users for each time that a value is returned.
    static constexpr NodeId kReturned = -1;

    explicit Uses(const Graph& graph);
    /// One entry for each use, so `x + x` lists its node twice.
    std::span<const NodeId> of(Value value) const {
        return {m_users.data() + m_firstUser[number(value)], m_users.data() + m_firstUser[number(value) + 1]};
    }
    /// The node that makes the only use of `value`, if that is how it is used.
    const Node* onlyUser(Value value) const;

private:
    int32_t number(Value value) const { return m_firstValue[value.node] + value.index; }

    const Graph* m_graph;
    std::vector<int32_t> m_firstValue, m_firstUser;
    std::vector<NodeId> m_users;
};

/// Rejects a graph whose order, names or types are inconsistent.
void verify(const Graph& graph);

} // namespace dg
