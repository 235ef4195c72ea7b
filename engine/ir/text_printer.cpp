#include "engine/ir/op.h"
#include "engine/ir/text_form.h"
#include "engine/support/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace dg {
namespace {

constexpr int64_t kBriefListLength = 8;

std::string quoted(std::string_view text) {
    std::string result = "\"";
    for (const unsigned char c : text) {
        if (c == '"' || c == '\\' || c < 0x20 || c == 0x7f) result += fmt::format("\\{:02x}", c);
        else result += static_cast<char>(c);
    }
    return result + '"';
}

std::string nameText(std::string_view name) {
    const bool plain = std::ranges::all_of(
        name, [](unsigned char c) { return std::isalnum(c) || std::string_view("_./#").find(c) != std::string::npos; });
    return "%" + (plain ? std::string(name) : quoted(name));
}

std::string floatText(double value) {
    std::string text = fmt::format("{}", value);
    return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string quantText(const Quant& quant, TextStyle style) {
    std::string text = "{";
    if (style == TextStyle::Brief && std::ssize(quant.scales) > kBriefListLength) {
        text += "...";
    } else {
        for (size_t i = 0; i < quant.scales.size(); ++i)
            text += fmt::format("{}{}@{}", i ? "," : "", quant.scales[i], quant.zeroPoints[i]);
    }
    if (quant.perChannel()) text += fmt::format(" axis={}", quant.axis);
    if (quant.min != lowestOf(quant.dtype) || quant.max != highestOf(quant.dtype))
        text += fmt::format(" codes=[{},{}]", quant.min, quant.max);
    return text + "}";
}

std::string typeText(const Type& type, TextStyle style) {
    return toString(type) + (type.quant ? quantText(*type.quant, style) : "");
}

std::string tensorText(const Tensor& tensor, TextStyle style) {
    const std::string type = typeText(tensor.type(), style);
    if (style == TextStyle::Brief && (tensor.count() > 1 || tensor.dtype() == DType::Other)) return type + " ...";
    if (!isFloat(tensor.dtype())) return type + " " + toString(tensor.ints());
    const auto print = [&](double value) {
        return tensor.dtype() == DType::F64 ? fmt::format("{}", value) : fmt::format("{}", static_cast<float>(value));
    };
    return type + " [" + join(tensor.doubles(), ",", print) + "]";
}

/// Inputs, then a depth-first walk from the outputs.
std::vector<NodeId> structuralOrder(const Graph& graph) {
    std::vector<NodeId> order = graph.inputs;
    std::vector<bool> seen(graph.nodes.size());
    for (const NodeId input : graph.inputs) seen[input] = true;
    std::vector<std::pair<NodeId, size_t>> path;
    const auto enter = [&](Value value) {
        if (!value || seen[value.node]) return;
        seen[value.node] = true;
        path.emplace_back(value.node, 0);
    };
    for (const Value output : graph.outputs) {
        enter(output);
        while (!path.empty()) {
            const Node& node = graph.node(path.back().first);
            if (const size_t next = path.back().second++; next < node.inputs.size()) {
                enter(node.inputs[next]);
            } else {
                order.push_back(node.id);
                path.pop_back();
            }
        }
    }
    return order;
}

struct AttrPrinter {
    TextStyle style;

    std::string operator()(std::monostate) const { return "none"; }
    std::string operator()(bool value) const { return value ? "true" : "false"; }
    std::string operator()(int64_t value) const { return std::to_string(value); }
    std::string operator()(double value) const { return floatText(value); }
    std::string operator()(const std::string& value) const { return quoted(value); }
    std::string operator()(const Ints& values) const { return toString(values); }
    std::string operator()(const Floats& values) const { return "[" + join(values, ",", floatText) + "]"; }
    std::string operator()(DType dtype) const { return toString(dtype); }
    std::string operator()(const QuantPtr& quant) const { return toString(quant->dtype) + quantText(*quant, style); }
    std::string operator()(const Tensor& tensor) const { return tensorText(tensor, style); }
    std::string operator()(const GraphPtr& body) const {
        return "(\n    " + join(split(toText(*body, style), '\n'), "\n    ") + "\n)";
    }
};

} // namespace

std::string toText(const AttrValue& value, TextStyle style) { return std::visit(AttrPrinter{style}, value); }

std::string toText(const Graph& graph, TextStyle style) {
    std::vector<NodeId> order(graph.nodes.size());
    std::iota(order.begin(), order.end(), 0);
    if (style == TextStyle::Canonical) order = structuralOrder(graph);

    std::vector<std::string> names(graph.nodes.size());
    for (size_t i = 0; i < order.size(); ++i)
        names[order[i]] = nameText(style == TextStyle::Canonical ? std::to_string(i) : graph.node(order[i]).name);
    const auto valueText = [&](Value value) -> std::string {
        if (!value) return "_";
        return value.index == 0 ? names[value.node] : fmt::format("{}:{}", names[value.node], value.index);
    };

    std::string text;
    for (const NodeId id : order) {
        const Node& node = graph.node(id);
        text += fmt::format("{} = {}", names[id], node.op->name);
        if (node.is(kInput)) {
            text += " " + typeText(node.type(), style);
        } else if (node.is(kConstant)) {
            text += " " + tensorText(node.attrs.tensor("value"), style);
        } else {
            for (const Value input : node.inputs) text += " " + valueText(input);
            for (const Attr& attr : node.attrs) text += fmt::format(" {}={}", attr.name, toText(attr.value, style));
            text += " -> " + join(node.outputs, ", ", [&](const Type& type) { return typeText(type, style); });
        }
        text += '\n';
    }
    return text + "return " + join(graph.outputs, " ", valueText) + '\n';
}

} // namespace dg
