#pragma once

#include "engine/containers/zip.h"
#include "engine/ir/graph.h"

#include <nlohmann/json.hpp>

// A graph of edge ops, as the JSON of an exported program.
namespace dg::pt2 {

struct GraphJson {
    /// Without the user's inputs, which follow the weights, and without the outputs.
    nlohmann::json graph;
    nlohmann::json weightSpecs = nlohmann::json::array(), weightIndex = nlohmann::json::object();
    std::vector<ZipMember> weights = {};
    std::vector<std::string> names = {};

    /// The argument that stands for a value.
    nlohmann::json tensor(const Graph& source, Value value) const;
    std::string nameOf(const Graph& source, Value value) const;
};

/// Rejects an op that PyTorch does not have.
GraphJson graphJson(const Graph& graph, const std::vector<bool>& isQuantized);
/// For a number, a flag, text or None.
nlohmann::json plainArgument(const AttrValue& value);

} // namespace dg::pt2
