#pragma once

#include "engine/ir/graph.h"

// The text form of a graph; docs/architecture.md has the grammar.
namespace dg {

enum class TextStyle {
    /// Everything, so that parsing gives the graph back.
    Complete,
    /// Long lists are left out, and weights are not read.
    Brief,
    /// Complete, but ordered and numbered by structure alone, so that equal graphs give equal text.
    Canonical,
};

std::string toText(const Graph& graph, TextStyle style = TextStyle::Complete);
std::string toText(const AttrValue& value, TextStyle style = TextStyle::Brief);

using OpLookup = std::function<const OpDef*(std::string_view)>;

/// Each node becomes its own origin.
Graph parseGraph(std::string_view text, const OpLookup& findOp);
AttrValue parseAttrValue(std::string_view text);

} // namespace dg
