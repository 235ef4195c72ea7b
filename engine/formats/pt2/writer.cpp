#include "engine/formats/pt2/writer.h"

#include "engine/formats/pt2/graph_json.h"
#include "engine/frontends/pt2/pt2.h"

namespace dg::pt2 {
namespace {

using nlohmann::json;

// PyTorch's pytrees say how flat arguments and results nest.

json treeOf(const char* type, const char* context, const json& children) {
    return {{"type", type}, {"context", context}, {"children_spec", children}};
}

json leaf() { return {{"type", nullptr}, {"context", nullptr}, {"children_spec", json::array()}}; }
json tupleOf(size_t leaves) { return treeOf("builtins.tuple", "null", json(leaves, leaf())); }
std::string treeText(const json& tree) { return json::array({1, tree}).dump(); }

size_t leavesIn(const json& tree) {
    size_t leaves = tree.at("type").is_null() ? 1 : 0;
    for (const json& child : tree.at("children_spec")) leaves += leavesIn(child);
    return leaves;
}

/// Whether PyTorch can rebuild it without a class of the user's.
bool isBuiltIn(const json& tree) {
    const json& type = tree.at("type");
    const bool isKnown = type.is_null() || type == "collections.OrderedDict" ||
                         type.get_ref<const std::string&>().starts_with("builtins.");
    return isKnown && std::ranges::all_of(tree.at("children_spec"), isBuiltIn);
}

bool suits(const std::string& text, size_t leaves) {
    const json versioned = json::parse(text, nullptr, /*allow_exceptions=*/false);
    try {
        return leavesIn(versioned.at(1)) == leaves && isBuiltIn(versioned.at(1));
    } catch (const json::exception&) {
        return false;
    }
}

class ProgramWriter {
public:
    ProgramWriter(const Graph& graph, const Model& model, const std::vector<bool>& isQuantized)
        : m_graph(graph), m_model(model), m_json(graphJson(graph, isQuantized)), m_specs(m_json.weightSpecs),
          m_stored(callingConventionOf(ZipReader(model.path), model.method)) {}

    WrittenProgram write() {
        const bool keepsInputs = !m_model.frontEnd && suits(m_stored.inputTree, m_model.signature.size());
        const bool keepsOutputs = suits(m_stored.outputTree, m_graph.outputs.size());
        const bool keepsExample = keepsInputs && m_model.givenShapes.empty() && !m_model.exampleInputs.empty();
        std::vector<std::string> losses;
        if (!keepsInputs) losses.emplace_back("The nesting of the inputs: they are passed one after another");
        if (!keepsOutputs) losses.emplace_back("The nesting of the outputs: they are a flat tuple");
        if (!keepsExample && !m_model.exampleInputs.empty()) losses.emplace_back("The example input");
        if (!m_model.dynamicInputs.empty()) losses.emplace_back("The dynamic shapes: all sizes are fixed");

        const json flatInputs =
            treeOf("builtins.tuple", "null",
                   {tupleOf(m_model.signature.size()), treeOf("builtins.dict", "[]", json::array())});
        const json flatOutputs = m_graph.outputs.size() == 1 ? leaf() : tupleOf(m_graph.outputs.size());
        const json call = {{"inputs", json::array()},
                           {"outputs", json::array()},
                           {"in_spec", keepsInputs ? m_stored.inputTree : treeText(flatInputs)},
                           {"out_spec", keepsOutputs ? m_stored.outputTree : treeText(flatOutputs)}};
        return {archiveOf(program(call), keepsExample ? m_stored.example : Bytes()), m_json.names, losses};
    }

private:
    void addUsersInputs() {
        auto input = m_graph.inputs.begin();
        for (const ModelArgument& argument : m_model.signature) {
            const json value = argument.fixed ? plainArgument(*argument.fixed) : m_json.tensor(m_graph, {*input++});
            const std::string name = fmt::format("_argument{}", m_specs.size());
            m_json.graph["inputs"].push_back(value);
            m_specs.push_back(argument.fixed ? json{{"constant_input", {{"name", name}, {"value", value}}}}
                                             : json{{"user_input", {{"arg", value}}}});
        }
    }

    json program(const json& call) {
        addUsersInputs();
        json outputSpecs = json::array();
        m_json.graph["outputs"] = json::array();
        for (const Value output : m_graph.outputs) {
            m_json.graph["outputs"].push_back(m_json.tensor(m_graph, output));
            outputSpecs.push_back({{"user_output", {{"arg", m_json.tensor(m_graph, output)}}}});
        }
        const json module = {{"graph", m_json.graph},
                             {"signature", {{"input_specs", m_specs}, {"output_specs", outputSpecs}}},
                             {"module_call_graph", json::array({{{"fqn", ""}, {"signature", call}}})},
                             {"metadata", json::object()},
                             {"treespec_namedtuple_fields", json::object()}};
        return {{"graph_module", module},
                {"opset_version", {{"aten", 10}}},
                {"range_constraints", json::object()},
                {"schema_version", {{"major", 8}, {"minor", 20}}},
                {"verifiers", json::array({"TRAINING"})},
                {"torch_version", "2.14"},
                {"guards_code", json::array()}};
    }

    Bytes archiveOf(const json& program, const Bytes& example) {
        std::vector<ZipMember> members = std::move(m_json.weights);
        for (ZipMember& weight : members) weight.name.insert(0, "model/data/weights/");
        const auto add = [&](const std::string& name, const std::string& text) {
            members.push_back({"model/" + name, {text.begin(), text.end()}});
        };
        add("data/weights/model_weights_config.json", json{{"config", m_json.weightIndex}}.dump());
        add("data/constants/model_constants_config.json", R"({"config": {}})");
        add("models/model.json", program.dump(-1, ' ', false, json::error_handler_t::replace));
        members.push_back({"model/data/sample_inputs/model.pt", example});
        add("archive_format", "pt2");
        add("archive_version", "0");
        add(".data/version", "6\n");
        add("byteorder", "little");
        return writeZip(members);
    }

    const Graph& m_graph;
    const Model& m_model;
    GraphJson m_json;
    json m_specs;
    CallingConvention m_stored;
};

} // namespace

WrittenProgram writeProgram(const Graph& graph, const Model& model, const std::vector<bool>& isQuantized) {
    return ProgramWriter(graph, model, isQuantized).write();
}

} // namespace dg::pt2
