#include "engine/diagram/node_details.h"

#include "engine/ir/text_form.h"
#include "engine/support/text.h"

#include <algorithm>

namespace dg {
namespace {

std::string describe(const Type& type, const QuantPtr& quant) {
    if (!quant) return typeLabel(type);
    const std::string head = typeLabel({quant->dtype, type.shape});
    if (quant->perChannel()) {
        const auto [lowest, highest] = std::ranges::minmax(quant->scales);
        return fmt::format("{}\n{} scales, {:.3g} to {:.3g}", head, quant->scales.size(), lowest, highest);
    }
    const auto real = [&](int64_t code) { return quant->scale() * static_cast<double>(code - quant->zeroPoint()); };
    return fmt::format("{}\nscale {:.4g}, zero point {}\ncovers {:.4g} to {:.4g}", head, quant->scale(),
                       quant->zeroPoint(), real(quant->min), real(quant->max));
}

DetailSection originsOf(const Graph& graph, const Node& node) {
    DetailSection section{"Comes from"};
    for (const OriginId id : node.origins) {
        const Origin& origin = graph.origin(id);
        std::string text = origin.op;
        if (!origin.module.empty()) text += fmt::format("\n{} {}", origin.moduleType, origin.module);
        if (!origin.source.empty() && id == node.origins.front())
            text += fmt::format("\n{}\n{}", origin.source, origin.code);
        section.rows.emplace_back(origin.name, text);
    }
    return section;
}

DetailSection operandsOf(const Graph& graph, const Node& node) {
    DetailSection section{"Operands"};
    for (size_t i = 0; i < node.inputs.size(); ++i) {
        if (!node.inputs[i]) continue;
        const Node& producer = graph.producer(node.inputs[i]);
        const Type& type = graph.type(node.inputs[i]);
        const bool throughDq = producer.op->has(Dequantizes) && isCompute(node);
        section.rows.emplace_back(node.op->schema.operandName(i),
                                  describe(type, throughDq ? producer.attrs.quant() : type.quant));
    }
    return section;
}

DetailSection resultsOf(const Diagram& diagram, const Node& node) {
    const State& state = diagram.step->state;
    const Uses uses(*diagram.graph);
    DetailSection section{"Results"};
    for (const Value result : node.results()) {
        if (uses.of(result).empty()) continue;
        const Node* user = uses.onlyUser(result);
        QuantPtr quant = node.op->has(Quantizes) ? node.attrs.quant() : node.outputs[result.index].quant;
        if (user && user->op->has(Quantizes) && isCompute(node)) quant = user->attrs.quant();
        if (state.annotations) quant = state.annotations->resultQuant(result);
        if (!quant && result.index == 0) quant = node.sourceTensor.quant;
        section.rows.emplace_back(result.index == 0 ? "result" : fmt::format("result {}", result.index),
                                  describe(node.outputs[result.index], quant));

        const bool calibrated = diagram.step->phase == Phase::Calibrate || state.annotations;
        if (calibrated && state.statistics->histograms.contains(result)) {
            const Range seen = state.statistics->histograms.at(result).range();
            section.rows.emplace_back("observed", fmt::format("{:.4g} to {:.4g}", seen.min, seen.max));
        }
    }
    return section;
}

DetailSection scaleSection(const std::optional<ScaleProvenance>& provenance) {
    constexpr size_t kMostNames = 12;
    const auto names = [&](const std::vector<const Node*>& nodes) {
        const std::string some = join(std::span(nodes).first(std::min(nodes.size(), kMostNames)), ", ",
                                      [](const Node* node) { return node->name; });
        return nodes.size() > kMostNames ? fmt::format("{} and {} more", some, nodes.size() - kMostNames) : some;
    };
    DetailSection section{"Scale"};
    if (!provenance) return section;
    section.rows.emplace_back("it is", provenance->decidedBy);
    if (provenance->members.size() > 1) section.rows.emplace_back("shared by", names(provenance->members));
    if (!provenance->sharedThrough.empty()) section.rows.emplace_back("because of", names(provenance->sharedThrough));
    return section;
}

DetailSection attributesOf(const Node& node) {
    DetailSection section{"Attributes"};
    for (const Attr& attr : node.attrs) {
        if (!node.attrs.has(attr.name)) continue;
        const auto* text = std::get_if<std::string>(&attr.value);
        if (!std::holds_alternative<QuantPtr>(attr.value) || node.op->has(Dequantizes))
            section.rows.emplace_back(attr.name, text ? *text : toText(attr.value));
    }
    return section;
}

} // namespace

std::vector<DetailSection> detailsOf(const Diagram& diagram, const Node& node,
                                     const std::optional<ScaleProvenance>& scale) {
    std::vector sections{originsOf(*diagram.graph, node), scaleSection(scale), operandsOf(*diagram.graph, node),
                         resultsOf(diagram, node), attributesOf(node)};
    std::erase_if(sections, [](const DetailSection& section) { return section.rows.empty(); });
    return sections;
}

const Node* judgedOp(const Compilation& compilation, const Diagram& diagram, const Node& node) {
    const NodeId clusterOp = diagram.clusterOpOf[node.id];
    const Node* found =
        NodeKey::of(clusterOp >= 0 ? diagram.graph->node(clusterOp) : node).in(compilation.partitioning().graph());
    return found && (isCompute(*found) || (isQdq(*found) && isQdq(node))) ? found : nullptr;
}

} // namespace dg
