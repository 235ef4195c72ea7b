#include "engine/formats/pt2/graph_json.h"

#include "engine/ops/edge/edge.h"
#include "engine/program/kernel_choice.h"
#include "engine/support/text.h"

#include <cmath>
#include <set>

namespace dg::pt2 {
namespace {

using nlohmann::json;

int64_t scalarTypeOf(DType dtype) {
    using enum DType;
    static const std::map<DType, int64_t> codes = {{U8, 1},  {I8, 2},  {I16, 3}, {I32, 4},   {I64, 5},
                                                   {F16, 6}, {F32, 7}, {F64, 8}, {Bool, 12}, {BF16, 13}};
    if (!codes.contains(dtype)) reject("PyTorch has no {} tensors", toString(dtype));
    return codes.at(dtype);
}

json tensorMeta(const Type& type) {
    constexpr int kStrided = 7;
    const auto symbols = [](const Ints& sizes) {
        json list = json::array();
        for (const int64_t size : sizes) list.push_back({{"as_int", size}});
        return list;
    };
    return {{"dtype", scalarTypeOf(type.dtype)},
            {"sizes", symbols(type.shape)},
            {"strides", symbols(contiguousStrides(type.shape))},
            {"storage_offset", {{"as_int", 0}}},
            {"requires_grad", false},
            {"device", {{"type", "cpu"}, {"index", nullptr}}},
            {"layout", kStrided}};
}

json realJson(double value) {
    if (std::isnan(value)) return "NaN";
    if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
    return value;
}

json tensorNamed(const std::string& name) { return {{"as_tensor", {{"name", name}}}}; }

bool isIdentifierLetter(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_'; }

/// Hands out names that Python can use for a variable, each once.
class Identifiers {
public:
    std::string like(std::string name) {
        std::ranges::replace_if(name, std::not_fn(isIdentifierLetter), '_');
        if (name.empty() || std::isalpha(static_cast<unsigned char>(name.front())) == 0) name.insert(0, "n");
        std::string unique = name;
        while (!m_taken.insert(unique).second) unique = fmt::format("{}_v{}", name, ++m_repeats[name]);
        return unique;
    }

private:
    static std::set<std::string> reservedWords() {
        const auto words = split("False None True and as assert async await break class continue def del elif else "
                                 "except finally for from global if import in is lambda nonlocal not or pass raise "
                                 "return try while with yield self torch output inf nan device pytree fx_pytree",
                                 ' ');
        return {words.begin(), words.end()};
    }

    std::set<std::string> m_taken = reservedWords();
    std::map<std::string, int> m_repeats;
};

class GraphWriter {
public:
    GraphWriter(const Graph& graph, const std::vector<bool>& isQuantized) : m_graph(graph), m_isQuantized(isQuantized) {
        m_written.graph = {{"inputs", json::array()},
                           {"nodes", json::array()},
                           {"tensor_values", json::object()},
                           {"sym_int_values", json::object()},
                           {"sym_bool_values", json::object()},
                           {"sym_float_values", json::object()},
                           {"custom_obj_values", json::object()},
                           {"is_single_tensor_return", false}};
    }

    GraphJson write() {
        nameNodes();
        for (const Node& node : m_graph.nodes) within(node.name, [&] { add(node); });
        return std::move(m_written);
    }

private:
    /// Callers may pass the inputs by name, so those come first.
    void nameNodes() {
        m_written.names.resize(m_graph.nodes.size());
        for (const NodeId input : m_graph.inputs) m_written.names[input] = m_names.like(m_graph.node(input).name);
        for (const Node& node : m_graph.nodes) {
            if (node.is(kInput)) continue;
            const bool isBuffer = node.is(kConstant) || node.is(edge::kState);
            m_written.names[node.id] = m_names.like((isBuffer ? "b_" : "") + node.name);
            for (size_t i = 0; node.outputs.size() > 1 && i < node.outputs.size(); ++i)
                m_names.like(m_written.nameOf(m_graph, node.output(static_cast<int32_t>(i))));
        }
    }

    void add(const Node& node) {
        if (node.is(kOpaque))
            reject("{} cannot be written, as {}. Cut it off with --start-at or --stop-at", node.opName(),
                   node.attrs.text("why"));
        const std::string& name = m_written.names[node.id];
        for (const Value result : node.results()) declare(m_written.nameOf(m_graph, result), m_graph.type(result));
        if (node.is(kConstant) || node.is(edge::kState)) return addBuffer(name, node.attrs.tensor("value"));
        if (node.is(edge::kNarrowArgmax)) return addNarrowArgmax(node);
        if (node.is(kInput)) return;

        const pte::KernelUse use = pte::useFor(m_graph, node, pte::KernelSet::Portable);
        std::string op = use.kernel ? use.kernel->op : std::string(node.opName());
        Attrs attrs = use.attrs;
        if (node.is(edge::kBorderPad) && !use.kernel) std::tie(op, attrs) = std::pair("aten.pad.default", node.attrs);
        addCall(node, name, op, argumentsOf(node, attrs), resultsOf(node));
    }

    void addNarrowArgmax(const Node& node) {
        const std::string &name = m_written.names[node.id], wide = m_names.like(name + "_wide");
        declare(wide, {DType::I64, node.type().shape});
        addCall(node, wide, "aten.argmax.default", argumentsOf(node, node.attrs), json::array({tensorNamed(wide)}));
        const json arguments = {{{"name", "self"}, {"arg", tensorNamed(wide)}},
                                {{"name", "dtype"}, {"arg", plainArgument(DType::I32)}}};
        addCall(node, name, "aten._to_copy.default", arguments, resultsOf(node));
    }

    void addCall(const Node& node, const std::string& name, const std::string& op, const json& arguments,
                 const json& results) {
        m_written.graph["nodes"].push_back({{"target", "torch.ops." + op},
                                            {"name", name},
                                            {"inputs", arguments},
                                            {"outputs", results},
                                            {"metadata", metadataOf(node)}});
    }

    /// By name alone: PyTorch's own schema then says which go by position.
    json argumentsOf(const Node& node, const Attrs& attrs) {
        json arguments = json::array();
        const auto& slots = node.op->schema.operands;
        size_t next = 0;
        for (const Schema::Operand& slot : slots) {
            const size_t count = slot.list ? node.inputs.size() + 1 - slots.size() : 1;
            arguments.push_back({{"name", slot.name},
                                 {"arg", slot.list ? listArgument(node, next, count) : operandArgument(node, next)}});
            next += count;
        }
        for (const Attr& attr : attrs) {
            if (std::holds_alternative<QuantPtr>(attr.value)) continue;
            const Tensor* tensor = std::get_if<Tensor>(&attr.value);
            const std::string buffer = tensor ? m_names.like(m_written.names[node.id] + "_" + attr.name) : "";
            // Arm's partitioner takes no op with an f64 operand, and scales are f32 anyway.
            if (tensor) addBuffer(buffer, attr.name == "scales" ? tensor->to(DType::F32) : *tensor);
            arguments.push_back(
                {{"name", attr.name}, {"arg", tensor ? tensorNamed(buffer) : plainArgument(attr.value)}});
        }
        return arguments;
    }

    json operandArgument(const Node& node, size_t index) const {
        const Value operand = node.input(index);
        if (!operand) return plainArgument({});
        if (!node.is(edge::kScatterValue) || index != 2) return m_written.tensor(m_graph, operand);
        const Node& number = m_graph.producer(operand);
        if (!number.is(kConstant)) reject("its value is computed, where PyTorch takes a number");
        const Tensor& value = number.attrs.tensor("value");
        return plainArgument(isFloat(value.dtype()) ? AttrValue(value.doubles().front()) : value.ints().front());
    }

    json listArgument(const Node& node, size_t first, size_t count) const {
        const bool takesNone = node.is(edge::kIndex) || node.is(edge::kIndexPut);
        json list = json::array();
        for (size_t index = first; index < first + count; ++index) {
            const json argument = operandArgument(node, index);
            list.push_back(takesNone ? argument : argument["as_tensor"]);
        }
        return {{takesNone ? "as_optional_tensors" : "as_tensors", list}};
    }

    json resultsOf(const Node& node) const {
        json results = json::array();
        for (const Value result : node.results()) results.push_back(m_written.tensor(m_graph, result));
        if (!node.is(edge::kSplit)) return results;
        for (json& result : results) result = json(result["as_tensor"]);
        return json::array({{{"as_tensors", results}}});
    }

    json metadataOf(const Node& node) const {
        json metadata = json::object();
        // Arm's partitioner goes by this mark of its quantizer's, and not by the Q and DQ nodes.
        if (m_isQuantized[node.id]) metadata["custom"] = R"({"_arm_annotation_info": {"quantized": true}})";
        const Origin origin = node.origins.empty() ? Origin() : m_graph.origin(node.origins.front());
        const auto isPlain = [](char letter) { return isIdentifierLetter(letter) || letter == '.'; };
        if (!origin.moduleType.empty() && std::ranges::all_of(origin.module + origin.moduleType, isPlain))
            metadata["nn_module_stack"] = fmt::format("L__self__{0},{0},{1}", origin.module, origin.moduleType);
        return metadata;
    }

    void declare(const std::string& name, const Type& type) {
        m_written.graph["tensor_values"][name] = tensorMeta(type);
    }

    void addBuffer(const std::string& name, const Tensor& value) {
        declare(name, value.type());
        const std::string file = fmt::format("weight_{}", m_written.weights.size());
        m_written.weights.push_back({file, {value.bytes().begin(), value.bytes().end()}});
        m_written.weightIndex[name] = {
            {"path_name", file}, {"is_param", false}, {"use_pickle", false}, {"tensor_meta", tensorMeta(value.type())}};
        m_written.graph["inputs"].push_back(tensorNamed(name));
        m_written.weightSpecs.push_back(
            {{"buffer", {{"arg", {{"name", name}}}, {"buffer_name", name}, {"persistent", true}}}});
    }

    const Graph& m_graph;
    const std::vector<bool>& m_isQuantized;
    Identifiers m_names;
    GraphJson m_written;
};

} // namespace

std::string GraphJson::nameOf(const Graph& source, Value value) const {
    const Node& node = source.producer(value);
    const bool givesOne = node.outputs.size() == 1 && !node.is(edge::kSplit);
    return givesOne ? names[value.node] : fmt::format("{}_result{}", names[value.node], value.index);
}

json GraphJson::tensor(const Graph& source, Value value) const { return tensorNamed(nameOf(source, value)); }

json plainArgument(const AttrValue& value) {
    if (const auto* flag = std::get_if<bool>(&value)) return {{"as_bool", *flag}};
    if (const auto* whole = std::get_if<int64_t>(&value)) return {{"as_int", *whole}};
    if (const auto* real = std::get_if<double>(&value)) return {{"as_float", realJson(*real)}};
    if (const auto* text = std::get_if<std::string>(&value)) return {{"as_string", *text}};
    if (const auto* wholes = std::get_if<Ints>(&value)) return {{"as_ints", *wholes}};
    if (const auto* reals = std::get_if<Floats>(&value)) return {{"as_floats", *reals}};
    if (const auto* dtype = std::get_if<DType>(&value)) return {{"as_scalar_type", scalarTypeOf(*dtype)}};
    ensure(std::holds_alternative<std::monostate>(value), "an argument is a plain value");
    return {{"as_none", true}};
}

GraphJson graphJson(const Graph& graph, const std::vector<bool>& isQuantized) {
    return GraphWriter(graph, isQuantized).write();
}

} // namespace dg::pt2
