#pragma once

#include "engine/ir/graph.h"

// The user's overrides of where ops run.
namespace dg {

constexpr std::string_view kOpPinPrefix = "op:", kModulePinPrefix = "module:";

/// The user's choices about placement, each as a list of pins.
struct Pins {
    std::vector<std::string> cpu;
    /// Ops to delegate although they are past a limit of the hardware.
    std::vector<std::string> forced;
    /// Ops whose whole partition goes back to the CPU.
    std::vector<std::string> dropped;

    bool operator==(const Pins&) const = default;
};

/// A pin is a node's name, the name of an imported node that it came from, `module:PATH` or `op:NAME`.
/// NAME is a whole op name, short or full, of the node or of one of its origins.
bool pinMatches(std::string_view pin, const Graph& graph, const Node& node);

} // namespace dg
