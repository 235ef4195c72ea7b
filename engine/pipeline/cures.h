#pragma once

#include "engine/ir/warning.h"
#include "engine/quantize/annotate.h"

// The cures of a recipe, parsed and matched to nodes.
namespace dg {

/// An entry of a recipe's cures, "conv2d=int16": a pin, and what is done to the layers that it matches.
struct CureEntry {
    /// Rejects one of another form.
    explicit CureEntry(const std::string& text);

    /// Unlike other pins, one of these may name an input.
    bool matches(const Graph& graph, const Node& node) const;

    std::string pin, name;
    Cure cure;

    bool operator==(const CureEntry&) const = default;
};

Cures curesFor(const Graph& graph, const std::vector<CureEntry>& entries);

/// A warning for each entry that does nothing, with the reason.
Warnings idleCures(const Graph& graph, const Annotations& annotations, const QuantScheme& scheme,
                   const std::vector<CureEntry>& entries);

} // namespace dg
