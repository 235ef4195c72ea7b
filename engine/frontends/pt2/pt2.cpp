// The archive's layout and its JSON.
#include "engine/frontends/pt2/pt2.h"

#include "engine/containers/torch_tensors.h"
#include "engine/frontends/pt2/complex.h"
#include "engine/frontends/pt2/json.h"
#include "engine/frontends/pt2/program.h"
#include "engine/frontends/pt2/shapes.h"
#include "engine/kernels/movement.h"
#include "engine/support/limits.h"
#include "engine/support/text.h"

namespace dg {
namespace pt2 {
namespace {

using Weights = std::map<std::string, Tensor>;

/// ExecuTorch saves edge programs under a number of its own.
constexpr int kSchemaMajor = 8, kEdgeSchemaMajor = 5;
constexpr int kDeepestNesting = 8, kKeywordArgument = 2;
/// Where PyTorch 2.7 keeps the program; later versions use models/NAME.json.
constexpr std::string_view kFlatProgram = "serialized_exported_program.json";

DType dtypeOf(const Json& code) {
    using enum DType;
    constexpr DType kByCode[] = {Other, U8, I8, I16, I32, I64, F16, F32, F64, Other, Other, Other, Bool, BF16};
    const auto index = static_cast<size_t>(integerIn(code));
    return index < std::size(kByCode) ? kByCode[index] : Other;
}

std::optional<DType> complexPartOf(const Json& meta) {
    constexpr int64_t kComplexFloat = 10, kComplexDouble = 11;
    const int64_t code = integerIn(meta.at("dtype"));
    if (code != kComplexFloat && code != kComplexDouble) return std::nullopt;
    return code == kComplexFloat ? DType::F32 : DType::F64;
}

/// A symbolic size takes the value that it had for the example input.
std::optional<int64_t> symbolValue(const Json& symbol) {
    if (symbol.contains("as_int")) return integerIn(symbol["as_int"]);
    const Json& hint = symbol.at("as_expr").at("hint");
    if (hint.contains("as_int")) return integerIn(hint["as_int"]);
    return std::nullopt;
}

Ints sizesOf(const Json& symbols) {
    Ints sizes;
    for (const Json& symbol : symbols) sizes.push_back(symbolValue(symbol).value_or(kUnknownSize));
    return sizes;
}

Type typeOf(const Json& meta) { return {dtypeOf(meta.at("dtype")), sizesOf(meta.at("sizes"))}; }

/// Infinities and NaN are written as strings.
double floatOf(const Json& value) {
    return value.is_string() ? std::strtod(value.get_ref<const std::string&>().c_str(), nullptr) : value.get<double>();
}

Json parseMember(const ZipReader& archive, const std::string& member) {
    const Bytes text = archive.read(member);
    within(member, [&] { limits::checkJson(asText(text)); });
    return Json::parse(text);
}

/// A union is an object with one entry, whose key names its kind.
const std::string& kindOf(const Json& tagged) {
    const auto& entries = tagged.get_ref<const Json::object_t&>();
    if (entries.empty()) reject("the exported program is damaged: an argument has no kind. Export the model again");
    return entries.begin()->first;
}

/// The member that holds each program, by the program's name.
std::map<std::string, std::string> programsIn(const ZipReader& archive) {
    if (const std::string member = archive.find(std::string(kFlatProgram)); !member.empty()) return {{"model", member}};
    std::map<std::string, std::string> members;
    for (const std::string& name : archive.names())
        if (Path(name).parent_path().filename() == "models" && name.ends_with(".json"))
            members[Path(name).stem()] = name;
    return members;
}

/// Empty unless the strides are those of PyTorch's channels-last formats, and of no row-major tensor.
Ints channelsLastOrder(const Shape& shape, const Ints& strides) {
    const int64_t rank = std::ssize(shape);
    if ((rank != 4 && rank != 5) || std::ssize(strides) != rank || !isKnown(shape)) return {};
    Ints order = kernels::identityOrder(rank);
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
    const Ints dense = contiguousStrides(kernels::reordered(shape, order));
    for (int64_t i = 0; i < rank; ++i)
        if (shape[order[i]] != 1 && strides[order[i]] != dense[i]) return {};
    return kernels::keepsMemoryOrder(shape, order) ? Ints() : order;
}

/// The last frame that is the user's own code, or else the last of all.
void readSourceLine(const std::string& trace, Origin& origin) {
    const auto lines = split(trace, '\n');
    bool foundOwn = false;
    for (size_t i = 0; i < lines.size(); ++i) {
        const std::string& line = lines[i];
        const size_t open = line.find("File \""), close = line.rfind("\", line ");
        if (open == std::string::npos || close == std::string::npos || close < open + 6) continue;
        std::string file = "/" + line.substr(open + 6, close - open - 6);
        std::ranges::replace(file, '\\', '/');
        const bool own = file.find("/torch/") == std::string::npos;
        if (foundOwn && !own) continue;
        foundOwn = own;
        origin.source = fmt::format("{}:{}", file.substr(file.rfind('/') + 1), std::atol(line.c_str() + close + 8));
        const bool hasCode = i + 1 < lines.size() && lines[i + 1].find("File \"") == std::string::npos;
        origin.code = hasCode ? join(split(lines[i + 1], ' '), " ") : "";
    }
}

/// The stack is "key,path,type;...", outermost first.
void readModule(const std::string& stack, Origin& origin) {
    const std::string innermost = stack.substr(stack.rfind(';') + 1);
    const size_t first = innermost.find(','), last = innermost.rfind(',');
    if (first == last) return;
    origin.module = innermost.substr(first + 1, last - first - 1);
    origin.moduleType = innermost.substr(innermost.find_last_of(",.") + 1);
}

/// An op with a side effect, such as a print, is wrapped in a call that passes a token on, only to keep their order.
void unwrapEffect(const Json& node, Instruction& call) {
    call.origin.op = node.at("inputs").at(1).at("arg").at("as_operator");
    call.arguments.erase(call.arguments.begin(), call.arguments.begin() + 2);
    if (!call.results.empty()) call.results.erase(call.results.begin());
}

class GraphReader {
public:
    explicit GraphReader(const Json& graph, int depth = 0) : m_graph(graph), m_depth(depth) {
        if (depth > kDeepestNesting) reject("graphs nest more than {} deep", kDeepestNesting);
    }

    /// Adds the graph's instructions and types. Blocks such as no_grad are inlined.
    void readInto(Program& program, bool underAutocast = false) {
        for (const auto& item : m_graph.at("tensor_values").items()) {
            program.types.emplace(nameOf(item.key()), typeOf(item.value()));
            program.strides.emplace(nameOf(item.key()), sizesOf(item.value().at("strides")));
            if (const auto part = complexPartOf(item.value())) program.complexParts.emplace(nameOf(item.key()), *part);
        }
        for (const Json& node : m_graph.at("nodes")) {
            Instruction next = instruction(node);
            next.underAutocast = underAutocast;
            const bool autocast = next.origin.op == "higher_order.wrap_with_autocast";
            if (autocast || next.origin.op == "higher_order.wrap_with_set_grad_enabled")
                inlineBlock(node, next, autocast || underAutocast, program);
            else program.instructions.push_back(std::move(next));
        }
    }

    Argument argument(const Json& json) const {
        const std::string& kind = kindOf(json);
        const Json& value = json.front();
        Argument result;
        if (kind == "as_tensor") {
            result.tensors = {nameOf(value.at("name"))};
        } else if (kind == "as_graph") {
            result.understood = false;
            result.branch = GraphReader(value.at("graph"), m_depth + 1).asBranch();
        } else if (kind == "as_tensors" || kind == "as_optional_tensors") {
            result.isTensorList = true;
            for (const Json& item : value)
                result.tensors.push_back(nameOf(item.value("as_tensor", item).value("name", "")));
        } else if (kind == "as_complex") {
            result.value = floatOf(value.at("real"));
            result.imaginary = floatOf(value.at("imag"));
        } else if (const auto plain = plainValue(kind, value)) {
            result.value = *plain;
        } else {
            result.understood = false;
        }
        return result;
    }

    Instruction instruction(const Json& node) const {
        Instruction result;
        for (const Json& input : node.at("inputs")) {
            Argument& added = result.arguments.emplace_back(argument(input.at("arg")));
            added.name = input.at("name");
            added.isKeyword = added.name == "out" || input.value("kind", Json()) == kKeywordArgument;
        }
        for (const Json& output : node.at("outputs"))
            std::ranges::copy(argument(output).tensors, std::back_inserter(result.results));

        Origin& origin = result.origin;
        origin.op = node.at("target");
        if (origin.op == "torch.ops.higher_order.with_effects") unwrapEffect(node, result);
        for (const std::string_view prefix :
             {"torch.ops.", "executorch.exir.dialects.edge.ops.", "executorch.exir.dialects.edge._ops."})
            if (origin.op.starts_with(prefix)) origin.op.erase(0, prefix.size());
        // Older files name only results, and those of an op with several are all called getitem.
        if (const auto name = node.find("name"); name != node.end() && name->is_string()) origin.name = *name;
        else origin.name = result.results.size() == 1 ? result.results.front() : shortName(origin.op);
        readSourceLine(node.at("metadata").value("stack_trace", ""), origin);
        readModule(node.at("metadata").value("nn_module_stack", ""), origin);
        return result;
    }

private:
    /// Each graph has names of its own, and a block's inputs and results are the tensors around it.
    std::string nameOf(const std::string& local) const {
        if (const auto renamed = m_renamed.find(local); renamed != m_renamed.end()) return renamed->second;
        return local.empty() ? local : m_scope + local;
    }

    std::shared_ptr<const Program> asBranch() {
        Program program;
        for (const Json& input : m_graph.at("inputs"))
            for (const std::string& name : argument(input).tensors) program.placeholders.push_back({name});
        readInto(program);
        for (const Json& output : m_graph.at("outputs")) program.outputs.push_back(argument(output));
        return std::make_shared<const Program>(std::move(program));
    }

    void inlineBlock(const Json& node, const Instruction& call, bool underAutocast, Program& program) {
        const auto body =
            std::ranges::find_if(call.arguments, [](const Argument& argument) { return argument.branch != nullptr; });
        if (body == call.arguments.end()) reject("{} has no graph", call.origin.name);
        const Json& graph = node["inputs"][body - call.arguments.begin()]["arg"]["as_graph"]["graph"];
        GraphReader inner(graph, m_depth + 1);
        inner.m_scope = fmt::format("{}{}:", m_scope, program.instructions.size());
        auto passed = body + 1;
        for (const Json& input : graph.at("inputs")) {
            if (passed == call.arguments.end()) reject("{} passes too few values to its graph", call.origin.name);
            if (input.contains("as_tensor") && passed->tensors.size() == 1)
                inner.m_renamed[input["as_tensor"].at("name")] = passed->tensors[0];
            ++passed;
        }
        inner.readInto(program, underAutocast);
        for (size_t i = 0; i < node.at("outputs").size(); ++i) {
            const Json& output = node["outputs"][i];
            const auto returned = inner.argument(graph.at("outputs").at(i)).tensors;
            if (output.contains("as_tensor") && returned.size() == 1)
                m_renamed[output["as_tensor"].at("name")] = returned[0];
        }
    }

    std::optional<int64_t> integerOf(const Json& symbol) const {
        if (!symbol.contains("as_name")) return integerIn(symbol.at("as_int"));
        return symbolValue(m_graph.at("sym_int_values").at(symbol["as_name"].get<std::string>()));
    }

    std::optional<double> realOf(const Json& symbol) const {
        const Json& value = symbol.contains("as_name")
                                ? m_graph.at("sym_float_values").at(symbol["as_name"].get<std::string>())
                                : symbol;
        const Json& known = value.contains("as_expr") ? value["as_expr"].at("hint") : value;
        return known.contains("as_float") ? std::optional(floatOf(known["as_float"])) : std::nullopt;
    }

    std::optional<AttrValue> plainValue(const std::string& kind, const Json& value) const {
        if (kind == "as_none") return AttrValue();
        if (kind == "as_bool") return value.get<bool>();
        if (kind == "as_int") return integerIn(value);
        if (kind == "as_ints") {
            Ints ints;
            for (const Json& item : value) ints.push_back(integerIn(item));
            return ints;
        }
        if (kind == "as_float") return floatOf(value);
        if (kind == "as_string") return value.get<std::string>();
        if (kind == "as_scalar_type") return dtypeOf(value);
        if (kind == "as_sym_int") return integerOf(value);
        if (kind == "as_sym_float") return realOf(value);
        if (kind == "as_floats") {
            Floats floats;
            for (const Json& item : value) floats.push_back(floatOf(item));
            return floats;
        }
        if (kind != "as_sym_ints") return std::nullopt;
        Ints ints;
        for (const Json& item : value) {
            const auto known = integerOf(item);
            if (!known) return std::nullopt;
            ints.push_back(*known);
        }
        return ints;
    }

    const Json& m_graph;
    int m_depth;
    std::string m_scope;
    std::map<std::string, std::string> m_renamed;
};

/// Repeats or cuts each axis.
Tensor repeatedTo(Tensor tensor, const Shape& shape) {
    if (tensor.shape().size() != shape.size() || tensor.count() == 0) return tensor;
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
        Ints positions = kernels::identityOrder(shape[axis]);
        for (int64_t& position : positions) position %= tensor.shape()[axis];
        tensor = kernels::take(tensor, axis, positions);
    }
    return tensor;
}

/// A member of data/FOLDER/, or PyTorch 2.7's single file for the same thing.
std::string dataMember(const Path& program, std::string_view folder, std::string_view suffix,
                       std::string_view flatName) {
    if (program.filename() == kFlatProgram) return program.parent_path() / flatName;
    return program.parent_path().parent_path() / "data" / folder / (program.stem().string() + std::string(suffix));
}

std::string exampleMember(const Path& program) {
    return dataMember(program, "sample_inputs", ".pt", "serialized_example_inputs.pt");
}

class ArchiveReader {
public:
    ArchiveReader(ZipPtr archive, std::string member) : m_archive(std::move(archive)), m_member(std::move(member)) {}

    Model read(const InputShapes& shapes) {
        Json json = parseMember(*m_archive, m_member);
        const int64_t major = integerIn(json.at("schema_version").at("major"));
        const bool isEdge = major == kEdgeSchemaMajor && json.contains("dialect") && json.contains("verifiers");
        Model model{.format = isEdge ? "ExecuTorch edge program"
                                     : fmt::format("PyTorch {} export", json.value("torch_version", ""))};
        if (major != kSchemaMajor && !isEdge)
            reject("this {} has schema version {}, and only {} can be read. Export it with PyTorch 2.7 or later",
                   model.format, major, kSchemaMajor);
        if (!shapes.empty()) applyShapes(json, shapes);
        const Program exported = program(json.at("graph_module"));
        importProgram(withoutComplexNumbers(exported, model.warnings), model);
        model.signature = signatureOf(json.at("graph_module"), exported);
        model.dynamicInputs = dynamicInputs(json);
        if (!model.dynamicInputs.empty() && shapes.empty())
            model.warnings.push_back(
                {Warning::Kind::Model, fmt::format("The model has dynamic shapes. They are fixed at the sizes of its "
                                                   "example input, unless you give a shape for {}.",
                                                   join(model.dynamicInputs, " or "))});
        readExample(model, !shapes.empty());
        return model;
    }

private:
    NamedTensors savedTensors(const std::string& member) const {
        if (!m_archive->contains(member) || m_archive->sizeOf(member) == 0) return {};
        return within(member,
                      [&] { return readTorchSave(std::make_shared<const ZipReader>(m_archive->read(member))); });
    }

    void readWeights(std::string_view folder, std::string_view flatName, Weights& weights) const {
        for (const NamedTensor& saved : savedTensors(dataMember(m_member, folder, ".pt", flatName)))
            weights[saved.name] = saved.tensor;
        const std::string index = dataMember(m_member, folder, fmt::format("_{}_config.json", folder), "");
        if (m_member.ends_with(kFlatProgram) || !m_archive->contains(index)) return;

        const Json config = parseMember(*m_archive, index);
        for (const auto& item : config.at("config").items()) {
            const Json &entry = item.value(), &meta = entry.at("tensor_meta");
            if (meta.is_null()) continue;
            const std::string member = Path(index).replace_filename(entry.at("path_name").get<std::string>());
            within(fmt::format("weight '{}'", item.key()), [&] { readWeight(item.key(), member, entry, weights); });
        }
    }

    /// One that is made of several tensors gives each under NAME/PART.
    void readWeight(const std::string& name, const std::string& member, const Json& entry, Weights& weights) const {
        if (entry.at("use_pickle")) {
            for (const NamedTensor& inner : savedTensors(member))
                weights[inner.name.empty() ? name : name + "/" + inner.name] = inner.tensor;
            return;
        }
        const Json& meta = entry.at("tensor_meta");
        Ints strides = sizesOf(meta.at("strides"));
        const int64_t offset = symbolValue(meta.at("storage_offset")).value_or(0);
        const std::optional<DType> part = complexPartOf(meta);
        if (!part) {
            weights[name] = storedTensor(m_archive, member, typeOf(meta), strides, offset);
            return;
        }
        for (int64_t& stride : strides) stride = 2 * std::min(stride, kMaxElements);
        for (int64_t at = 2 * std::min(offset, kMaxElements); const char* ending : {kRealPart, kImaginaryPart})
            weights[name + ending] = storedTensor(m_archive, member, {*part, typeOf(meta).shape}, strides, at++);
    }

    void addPlaceholders(const Json& specs, Program& program) const {
        Weights weights;
        readWeights("weights", "serialized_state_dict.pt", weights);
        readWeights("constants", "serialized_constants.pt", weights);
        for (const Json& spec : specs) {
            const std::string& kind = kindOf(spec);
            const Json& body = spec.front();
            if (kind == "user_input" && body.at("arg").contains("as_tensor"))
                program.placeholders.push_back({body["arg"]["as_tensor"].at("name")});
            else if (kind == "parameter" || kind == "buffer" || kind == "tensor_constant")
                addWeight(body.at("arg").at("name"), body.at(kind + "_name"), weights, program);
        }
    }

    static void addWeight(const std::string& local, const std::string& name, const Weights& weights, Program& program) {
        if (weights.contains(name)) return program.placeholders.push_back({local, name, weights.at(name)});
        auto part = weights.lower_bound(name + "/");
        const auto isPart = [&] { return part != weights.end() && part->first.starts_with(name + "/"); };
        if (!isPart()) reject("weight '{}' is missing from the archive. Export the model again", name);
        for (; isPart(); ++part) {
            const std::string own = local + part->first.substr(name.size());
            program.placeholders.push_back({own, part->first, part->second});
            program.types[own] = part->second.type();
            program.strides[own] = contiguousStrides(part->second.shape());
        }
    }

    /// torchao's weights are wrappers, whose codes and scales the graph takes out by name.
    static void unwrapWeights(Program& program) {
        std::map<std::string, std::string> outermost;
        for (Instruction& instruction : std::exchange(program.instructions, {})) {
            auto& arguments = instruction.arguments;
            if (instruction.origin.op == "export.access_subclass_inner_tensor.default" && arguments.size() == 2 &&
                arguments[0].tensors.size() == 1 && instruction.results.size() == 1) {
                const std::string wrapper =
                    outermost.try_emplace(arguments[0].tensors[0], arguments[0].tensors[0]).first->second;
                const std::string inner = wrapper + "/" + Attrs{{"attr", arguments[1].value}}.text("attr");
                outermost[instruction.results[0]] = wrapper;
                // It is another wrapper.
                if (!program.types.contains(inner)) continue;
                instruction.runsAs = "aten.alias.default";
                arguments = {{"self", {inner}}};
            }
            program.instructions.push_back(std::move(instruction));
        }
    }

    Program program(const Json& module) const {
        const Json &graph = module.at("graph"), &signature = module.at("signature");
        GraphReader reader(graph);
        Program result;
        addPlaceholders(signature.at("input_specs"), result);
        reader.readInto(result);
        unwrapWeights(result);
        for (const Json& spec : signature.at("output_specs")) {
            if (spec.contains("user_output")) result.outputs.push_back(reader.argument(spec["user_output"].at("arg")));
            for (const std::string kind : {"buffer", "parameter", "user_input"}) {
                const auto update = spec.find(kind + "_mutation");
                if (update == spec.end()) continue;
                (kind == "user_input" ? result.inputUpdates : result.weightUpdates)[update->at(kind + "_name")] =
                    reader.argument({{"as_tensor", update->at("arg")}}).tensors.at(0);
            }
        }
        return result;
    }

    static Signature signatureOf(const Json& module, const Program& program) {
        const GraphReader reader(module.at("graph"));
        Signature signature;
        for (const Json& spec : module.at("signature").at("input_specs")) {
            const Json& body = spec.front();
            if (kindOf(spec) == "constant_input")
                signature.push_back({body.at("name"), reader.argument(body.at("value")).value});
            if (kindOf(spec) != "user_input") continue;
            const Argument argument = reader.argument(body.at("arg"));
            if (body["arg"].contains("as_tensor")) {
                const std::string& name = argument.tensors.front();
                signature.push_back(
                    {name, std::nullopt, channelsLastOrder(program.types.at(name).shape, program.strides.at(name))});
            } else {
                signature.push_back({body["arg"].value("/as_sym_int/as_name"_json_pointer, ""), argument.value});
            }
        }
        return signature;
    }

    void readExample(Model& model, bool resizes) const {
        const Graph& graph = *model.graph;
        auto saved = catchRejection([&] { return savedTensors(exampleMember(m_member)); });
        if (saved && saved->empty()) return;
        for (size_t i = 0; resizes && saved && i < std::min(saved->size(), graph.inputs.size()); ++i)
            (*saved)[i].tensor = repeatedTo((*saved)[i].tensor, graph.node(graph.inputs[i]).type().shape);
        const auto fits = [&](const NamedTensor& example, NodeId input) {
            return example.tensor.type() == graph.node(input).type();
        };
        if (saved && std::ranges::equal(*saved, graph.inputs, fits)) {
            for (const NamedTensor& example : *saved) model.exampleInputs.push_back(example.tensor);
        } else {
            model.warnings.push_back({Warning::Kind::Model, fmt::format("The example input is ignored: {}.",
                                                                        saved ? "it does not fit the model's inputs"
                                                                              : saved.error().what())});
        }
    }

    ZipPtr m_archive;
    std::string m_member;
};

} // namespace
} // namespace pt2

std::vector<std::string> programNames(const ZipReader& archive) {
    std::vector<std::string> names;
    for (const auto& [name, member] : pt2::programsIn(archive)) names.push_back(name);
    return names;
}

CallingConvention callingConventionOf(const ZipReader& archive, const std::string& method) {
    const auto members = pt2::programsIn(archive);
    const auto member = method.empty() ? members.begin() : members.find(method);
    if (member == members.end()) reject("the model's file has changed since it was opened");
    const pt2::Json program = pt2::parseMember(archive, member->second);
    const auto treeAt = [&](const std::string& key) {
        const pt2::Json::json_pointer place("/graph_module/module_call_graph/0/signature/" + key);
        return program.contains(place) && program[place].is_string() ? program[place].get<std::string>() : "";
    };
    const std::string example = pt2::exampleMember(member->second);
    return {treeAt("in_spec"), treeAt("out_spec"), archive.contains(example) ? archive.read(example) : Bytes()};
}

Model readPt2(const ZipPtr& archive, const std::string& method, const InputShapes& shapes) {
    const auto members = pt2::programsIn(*archive);
    const std::vector<std::string> names = programNames(*archive);
    if (names.empty()) reject("the archive holds no exported program");
    if (!method.empty() && !members.contains(method))
        rejectUsage("there is no method '{}'; the archive has {}", method, join(names, ", "));
    try {
        const std::string chosen = method.empty() ? names.at(0) : method;
        Model model = pt2::ArchiveReader(archive, members.at(chosen)).read(shapes);
        if (names.size() > 1) model.method = chosen;
        if (names.size() > 1 && method.empty())
            model.obstacle =
                fmt::format("the archive holds several programs: {}. Choose one with --method, or File ▸ Method",
                            join(names, ", "));
        return model;
    } catch (const nlohmann::json::exception& error) {
        reject("the exported program is damaged ({}). Export the model again", error.what());
    }
}

} // namespace dg
