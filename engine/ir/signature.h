#pragma once

#include "engine/ir/attrs.h"

// The arguments that a model is called with.
namespace dg {

/// One of the flattened arguments that a model is called with.
struct ModelArgument {
    std::string name;
    /// For one that is no tensor: the value that the model was exported for. The others are the graph's inputs.
    std::optional<AttrValue> fixed = std::nullopt;
    /// The order of a tensor's axes in memory. Empty for row-major.
    Ints dimOrder = {};
};

/// In the caller's order. Empty for a file that has only its graph's inputs.
using Signature = std::vector<ModelArgument>;

/// For each tensor that a program takes and gives: the order of its axes in memory. Empty, or absent, for row-major.
struct DimOrders {
    static DimOrders of(const Signature& signature) {
        DimOrders orders;
        for (const ModelArgument& argument : signature)
            if (!argument.fixed) orders.inputs.push_back(argument.dimOrder);
        return orders;
    }

    Ints ofInput(size_t index) const { return index < inputs.size() ? inputs[index] : Ints(); }
    Ints ofOutput(size_t index) const { return index < outputs.size() ? outputs[index] : Ints(); }

    std::vector<Ints> inputs, outputs;
};

} // namespace dg
