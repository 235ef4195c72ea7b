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

inline Ints dimOrderOf(const Signature& signature, const std::string& input) {
    for (const ModelArgument& argument : signature)
        if (!argument.fixed && argument.name == input) return argument.dimOrder;
    return {};
}

} // namespace dg
