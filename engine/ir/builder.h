#pragma once

#include "engine/ir/op.h"
#include "engine/support/error.h"

#include <deque>

// How graphs are made.
namespace dg {

/// Makes a graph node by node. It infers each result type, and gives each new node the current origins.
class Builder {
public:
    explicit Builder(std::shared_ptr<const Origins> origins = nullptr) : m_origins(std::move(origins)) {}

    Builder(Builder&&) = default;

    Value input(std::string name, Type type);
    Value constant(Tensor tensor);
    Value scalar(double value, DType dtype) { return constant(Tensor::of({dtype, {}}, {value})); }
    /// Adds an op, and returns its first result.
    Value add(const OpDef& op, Values inputs, const Attrs& attrs = {});
    /// Adds an op, and returns all its results.
    Values addAll(const OpDef& op, Values inputs, const Attrs& attrs = {});
    /// Adds a node as it is, without inference.
    Node& append(Node node);
    /// Adds a copy of another graph's node, with its name, origins and types.
    Node& copy(Node node, Values inputs);

    void setOrigins(std::vector<OriginId> origins) { m_currentOrigins = std::move(origins); }
    /// Rejects an operand that is left out.
    const Node& producer(Value value) const;
    /// The producer, to change. References to it from before may not see the change.
    Node& edit(Value value);
    const Type& type(Value value) const { return producer(value).outputs[value.index]; }
    const Shape& shape(Value value) const { return type(value).shape; }
    /// The tensor, if `value` is a constant.
    const Tensor* constantOf(Value value) const;

    /// Runs a check of operands' types. While a valid graph is being restated, a failure is our bug.
    template <class Check> auto checkTypes(Check check) const {
        return m_restatesValidGraph ? checkOwnWork(check) : check();
    }

    /// Drops what the outputs do not need, and names the nodes that have no name.
    Graph finish(const Values& outputs);

protected:
    /// Starts from the nodes of a graph that outlives the builder. Each is copied only when it is edited.
    void borrow(const Graph& graph);
    Graph finishInOrder(const std::vector<NodeId>& order, const Values& outputs);

    std::vector<const Node*> m_nodes;
    std::vector<NodeId> m_inputs;
    std::vector<OriginId> m_currentOrigins;
    std::shared_ptr<const Origins> m_origins;

    bool m_restatesValidGraph = false;

private:
    // A deque, so that references to nodes outlive later additions.
    std::deque<Node> m_storage;
    /// Null for a borrowed node.
    std::vector<Node*> m_owned;
};

} // namespace dg
