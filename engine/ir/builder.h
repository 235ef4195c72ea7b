#pragma once

#include "engine/ir/op.h"

#include <deque>

namespace dg {

/// Makes a graph node by node. It infers each result type, and gives each new node the current origins.
class Builder {
public:
    explicit Builder(std::shared_ptr<const Origins> origins = nullptr) : m_origins(std::move(origins)) {}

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
    Node& producer(Value value) { return m_nodes[value.node]; }
    const Node& producer(Value value) const { return m_nodes[value.node]; }
    const Type& type(Value value) const { return m_nodes[value.node].outputs[value.index]; }
    const Shape& shape(Value value) const { return type(value).shape; }
    /// The tensor, if `value` is a constant.
    const Tensor* constantOf(Value value) const;

    /// Drops what the outputs do not need, and names the nodes that have no name.
    Graph finish(const Values& outputs);

protected:
    Graph finishInOrder(const std::vector<NodeId>& order, const Values& outputs);

    // A deque, so that references to nodes outlive later additions.
    std::deque<Node> m_nodes;
    std::vector<NodeId> m_inputs;
    std::vector<OriginId> m_currentOrigins;
    std::shared_ptr<const Origins> m_origins;
};

} // namespace dg
