#include "engine/diagram/box_figures.h"

namespace dg {

std::string BoxFigures::timeText() const {
    return ms ? (isMeasured || *ms < 0.0005 ? "" : "≈ ") + milliseconds(*ms) : "";
}

std::vector<BoxFigures> figuresOf(const Diagram& diagram, const Profile* profile, const Accuracy* accuracy) {
    std::vector<BoxFigures> all(diagram.boxes.size());
    const NodeFinder find(*diagram.graph);
    for (const LayerCost& layer : profile ? std::span(profile->layers) : std::span<const LayerCost>()) {
        const Node* node = layer.node.empty() ? nullptr : find({layer.node, layer.origin});
        // A call's measured time is that of all its layers, which have their own.
        if (!node || layer.activity == Activity::Calling) continue;
        BoxFigures& figures = all[diagram.boxOf[node->id]];
        figures.sramBytes = std::max(figures.sramBytes, layer.sramBytes);
        figures.macs += layer.macs;
        if (!layer.measuredMs && (layer.basis == Basis::Unknown || !profile->hardware)) continue;
        figures.ms = figures.ms.value_or(0) + layer.measuredMs.value_or(layer.ms);
        figures.isMeasured &= layer.measuredMs.has_value();
    }
    if (!accuracy) return all;
    std::unordered_map<OriginId, const LayerAccuracy*> layers;
    for (const LayerAccuracy& layer : accuracy->layers) layers[layer.origin] = &layer;
    for (const Node& node : diagram.graph->nodes) {
        const auto layer = layers.find(node.sourceTensor.origin);
        if (layer == layers.end()) continue;
        const int box = diagram.boxOf[node.id];
        const auto take = [&](std::optional<double>& figure, double found) {
            figure = figure && !diagram.boxes[box].fold.empty() ? std::min(*figure, found) : found;
        };
        take(all[box].sqnrDb, layer->second->total.sqnrDb());
        take(all[box].ownSqnrDb, layer->second->own.sqnrDb());
    }
    return all;
}

} // namespace dg
