#include "engine/ir/warning.h"

namespace dg {

Warning Warning::at(const Node& node, Kind kind, std::string message) {
    return {kind, std::move(message), node.name, node.origins.empty() ? -1 : node.origins.front()};
}

std::string_view Warning::kindName() const {
    switch (kind) {
    case Kind::Model: return "model";
    case Kind::Data: return "data";
    case Kind::Calibration: return "calibration";
    case Kind::Cure: return "cure";
    case Kind::Pin: return "pin";
    case Kind::Forced: return "forced";
    case Kind::NothingDelegated: return "nothing-delegated";
    case Kind::IntegerIo: return "integer-io";
    case Kind::Clipped: return "clipped";
    case Kind::SharedScale: return "shared-scale";
    case Kind::Bias: return "bias";
    }
    return {};
}

std::vector<std::string> messagesOf(const Warnings& warnings) {
    std::vector<std::string> messages;
    for (const Warning& warning : warnings) messages.push_back(warning.message);
    return messages;
}

} // namespace dg
