#pragma once

#include "engine/ir/graph.h"

// What the user should know about a result. It stays a value until a report or a panel shows it.
namespace dg {

struct Warning {
    enum class Kind {
        Model,
        /// How samples or labels were read.
        Data,
        Calibration,
        /// A cure, or a pin, that does nothing.
        Cure,
        Pin,
        /// An op is delegated past a limit of the hardware.
        Forced,
        NothingDelegated,
        /// An input or an output stays in float against `integer_io`.
        IntegerIo,
        Clipped,
        SharedScale,
        Bias,
    };

    /// About a node of any step.
    static Warning at(const Node& node, Kind kind, std::string message);
    /// "calibration", "shared-scale"
    std::string_view kindName() const;

    Kind kind = Kind::Model;
    /// Whole sentences.
    std::string message;
    /// Empty when it is about the whole model.
    std::string node = {};
    OriginId origin = -1;

    bool operator==(const Warning&) const = default;
};
using Warnings = std::vector<Warning>;

std::vector<std::string> messagesOf(const Warnings& warnings);

} // namespace dg
