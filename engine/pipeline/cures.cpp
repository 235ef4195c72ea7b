#include "engine/pipeline/cures.h"
#include "engine/ir/op.h"
#include "engine/partition/pins.h"
#include "engine/pipeline/model_cures.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace dg {
namespace {

/// Null if it applies.
const char* obstacleAt(const Node& node, const Cure& cure, const Annotations& annotations, const QuantScheme& scheme) {
    if (cure.inFloat) return nullptr;
    if (cure.wide && !scheme.wideActivations) return "this target has no 16-bit activations";
    if (cure.narrow && !scheme.narrowWeights) return "this target has no 4-bit weights";
    if (cure.perChannel || cure.narrow)
        return annotations.plans[node.id].pattern.role == Role::Weighted ? nullptr : "it has no quantized weights";
    const int group = annotations.plans[node.id].layerGroup;
    if (group == kNoGroup) return "its result is not quantized";
    return annotations.groups[group].fixed ? "the target fixes its scale" : nullptr;
}

} // namespace

CureEntry::CureEntry(const std::string& text) {
    const size_t equals = text.rfind('=');
    if (equals == std::string::npos || equals == 0)
        rejectUsage("a cure is written NODE=CURE, as in conv2d=int16, or is one of auto, none, {}; found '{}'",
                    join(kModelCures, ", ", [](ModelCure each) { return nameOf(each); }), text);
    pin = text.substr(0, equals);
    name = text.substr(equals + 1);
    cure = Cure::named(name);
}

bool CureEntry::matches(const Graph& graph, const Node& node) const {
    return node.is(kInput) ? node.name == pin : isCompute(node) && pinMatches(pin, graph, node);
}

Cures curesFor(const Graph& graph, const std::vector<CureEntry>& entries) {
    Cures cures;
    for (int position = 0; CureEntry entry : entries) {
        entry.cure.position = position++;
        for (const Node& node : graph.nodes)
            if (entry.matches(graph, node)) cures[node.id].add(entry.cure);
    }
    return cures;
}

Warnings idleCures(const Graph& graph, const Annotations& annotations, const QuantScheme& scheme,
                   const std::vector<CureEntry>& entries) {
    Warnings warnings;
    for (const CureEntry& entry : entries) {
        const char* why = "it matches no node";
        for (const Node& node : graph.nodes)
            if (why && entry.matches(graph, node)) why = obstacleAt(node, entry.cure, annotations, scheme);
        if (why)
            warnings.push_back(
                {Warning::Kind::Cure, fmt::format("The cure {}={} does nothing: {}.", entry.pin, entry.name, why)});
    }
    return warnings;
}

} // namespace dg
