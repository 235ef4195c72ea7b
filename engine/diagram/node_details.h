#pragma once

#include "engine/diagram/diagram.h"
#include "engine/tune/causes.h"

// What the inspector and `explain --node` say about a node.
namespace dg {

struct DetailSection {
    std::string title;
    std::vector<std::pair<std::string, std::string>> rows;
};

/// A node's scale, origins, operands, results and attributes, as plain text.
std::vector<DetailSection> detailsOf(const Diagram& diagram, const Node& node,
                                     const std::optional<ScaleProvenance>& scale);

/// The op that the partitioner judged in place of this node of any step; null if there is none, as for an input.
const Node* judgedOp(const Compilation& compilation, const Diagram& diagram, const Node& node);

} // namespace dg
