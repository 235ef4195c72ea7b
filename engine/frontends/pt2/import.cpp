// Binds an exported program's instructions to ops. What cannot be bound becomes an opaque node that says why.
#include "engine/frontends/pt2/program.h"
#include "engine/frontends/pt2/views.h"
#include "engine/frontends/pt2/writes.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/precision.h"
#include "engine/ops/registry.h"

#include <algorithm>
#include <unordered_set>

namespace dg::pt2 {
namespace {

/// Arguments that say where a tensor lives, not what it holds.
const std::unordered_set<std::string> kPlacementArguments = {"memory_format", "layout",       "device",
                                                             "pin_memory",    "non_blocking", "dim_order"};

bool isSet(const Instruction& instruction, std::string_view name) {
    const auto argument = std::ranges::find(instruction.arguments, name, &Argument::name);
    const bool* flag = argument == instruction.arguments.end() ? nullptr : std::get_if<bool>(&argument->value);
    return flag && *flag;
}

bool isRoundedBy(DType dtype, const AttrValue& number) {
    if (!std::holds_alternative<double>(number) && !std::holds_alternative<int64_t>(number)) return false;
    const double exact = Attrs{{"number", number}}.number("number");
    return Tensor::of({dtype, {}}, {exact}).doubles().front() != exact;
}

Attrs qdqAttrs(const Attrs& given, const Type& input) {
    Quant quant{.dtype = given.dtype("dtype"), .min = given.integer("quant_min"), .max = given.integer("quant_max")};
    if (given.has("scales")) {
        const Floats scales = given.tensor("scales").doubles();
        quant.scales.assign(scales.begin(), scales.end());
        quant.zeroPoints = given.has("zero_points") ? given.tensor("zero_points").ints() : Ints(scales.size());
        quant.axis = normalAxis(given.integer("axis"), input.rank());
    } else {
        quant.scales = {static_cast<float>(given.number("scale"))};
        quant.zeroPoints = {given.integer("zero_point")};
    }
    Attrs attrs{{"quant", share(std::move(quant))}};
    if (given.has("out_dtype")) attrs.set("out_dtype", given.dtype("out_dtype"));
    return attrs;
}

/// Null unless it is one of PyTorch's own that we know.
const OpDef* opFor(const Instruction& instruction) {
    if (!instruction.runsAs.empty()) return findOp(instruction.runsAs);
    static const std::map<std::string, std::string> inEdgeDialect = {
        {"dim_order_ops._to_dim_order_copy.default", "aten._to_copy.default"},
        {"dim_order_ops._clone_dim_order.default", "aten.clone.default"},
        {"dim_order_ops._empty_dim_order.default", "aten.empty.memory_format"}};
    std::string name = functionalName(instruction.origin.op);
    if (inEdgeDialect.contains(name)) return findOp(inEdgeDialect.at(name));
    if (name.starts_with("tfl.") || name.starts_with("tosa.") || name.find('.') == std::string::npos) return nullptr;
    if (const OpDef* op = findOp(name)) return op;
    if (name.starts_with("prims.")) {
        for (const char* overload : {"default", "Tensor"})
            if (const OpDef* op = findOp(fmt::format("aten.{}.{}", shortName(name), overload));
                op && op->has(Elementwise))
                return op;
    }
    // Each view has a form that copies.
    const size_t ending = name.rfind("_copy.");
    const OpDef* view = ending == std::string::npos ? nullptr : findOp(name.erase(ending, 5));
    return view && view->has(MayShareMemory) ? view : nullptr;
}

/// What a program and its branches have in common.
struct Shared {
    Model& model;
    std::shared_ptr<Origins> origins = std::make_shared<Origins>();
    std::unordered_set<std::string> names = {};
};

class Importer {
public:
    Importer(const Program& program, Shared& shared)
        : m_program(program), m_shared(shared), m_builder(shared.origins), m_values(m_builder),
          m_used(usedTensors(program)) {}

    Graph run() {
        for (const Placeholder& placeholder : m_program.placeholders) add(placeholder);
        for (const Instruction& instruction : m_program.instructions)
            if (!instruction.results.empty() || !tensorsWrittenBy(instruction, m_used).empty()) add(instruction);
        storeWrittenTensors();

        m_builder.setOrigins({});
        Values outputs;
        for (const Argument& output : m_program.outputs) {
            if (!output.understood) reject("an output is neither a tensor nor a plain number");
            if (const Value value = operand(output, DType::I64)) outputs.push_back(value);
        }
        Graph graph = m_builder.finish(outputs);
        refuseLostWrites(graph);
        return graph;
    }

private:
    /// An unknown op may give a view. If the op is gone as unused, so is a write that its operand should have seen.
    void refuseLostWrites(const Graph& graph) const {
        for (const std::string& name : m_writtenUnknowns)
            if (!graph.find(name))
                reject("an in-place op writes through '{}', an op that Delegraph does not know. Compute a new tensor "
                       "instead",
                       name);
    }

    OriginId begin(Origin origin) {
        const std::string stem = origin.name;
        for (int k = 1; !m_shared.names.insert(origin.name).second; ++k) origin.name = fmt::format("{}_{}", stem, k);
        const auto id = static_cast<OriginId>(m_shared.origins->size());
        m_shared.origins->push_back(std::move(origin));
        m_builder.setOrigins({id});
        return id;
    }

    Node& namedAfter(OriginId origin, Node& node) const {
        node.name = (*m_shared.origins)[origin].name;
        node.sourceTensor.origin = origin;
        return node;
    }

    void add(const Placeholder& placeholder) {
        const OriginId origin = begin({.name = placeholder.name,
                                       .op = placeholder.value ? "constant" : "input",
                                       .module = placeholder.qualifiedName});
        const Type& type = typeOf(placeholder.name);
        if (placeholder.value && placeholder.value.type() != type)
            reject("weight '{}' is stored as {}, but the graph needs {}", placeholder.qualifiedName,
                   toString(placeholder.value.type()), toString(type));
        const Value value = placeholder.value ? m_builder.constant(placeholder.value) : m_builder.input("", type);
        m_values.define(placeholder.name, namedAfter(origin, m_builder.edit(value)).output());
        m_placeholders.emplace_back(&placeholder, value);
    }

    void add(const Instruction& instruction) {
        const OriginId origin = begin(instruction.origin);
        const OpDef* op = opFor(instruction);
        const auto bound = catchRejection([&] {
            if (!std::ranges::all_of(instruction.results,
                                     [&](const std::string& result) { return isKnown(typeOf(result).shape); }))
                reject("the shape of its result depends on the data");
            if (!instruction.obstacle.empty()) reject("{}", instruction.obstacle);
            if (instruction.results.empty() || (!op && !tensorsWrittenBy(instruction, m_used).empty()))
                reject("Delegraph does not know this op, which may write to its operands");
            if (instruction.body) return bindDelegate(instruction);
            if (op == &edge::kCond) return bindCond(instruction);
            if (instruction.origin.op.starts_with("aten.as_strided")) requirePlainStorage(instruction);
            if (!op) reject("Delegraph does not know this op");
            const auto usual = catchRejection([&] { return bind(*op, instruction); });
            if (usual) return *usual;
            return valueOrThrow(catchRejection([&] {
                                    return bindDegenerate(*op, instruction);
                                }).or_else([&](const Error&) { return usual; }));
        });
        if (!bound && (isSet(instruction, "training") || isSet(instruction, "train")) &&
            m_shared.model.obstacle.empty()) {
            m_shared.model.obstacle =
                "the model was exported in training mode. Call .eval() before torch.export.export";
            m_shared.model.warnings.push_back(
                {Warning::Kind::Model,
                 "The model was exported without .eval(). It can be viewed, but not run or compiled."});
        }
        const std::vector<std::string> written =
            bound ? std::vector<std::string>() : tensorsWrittenBy(instruction, m_used);
        const Node& node =
            namedAfter(origin, bound ? m_builder.edit(*bound) : opaque(instruction, op, written, bound.error().what()));
        for (auto index = static_cast<int32_t>(instruction.results.size()); const std::string& tensor : written)
            write(tensor, node.output(index++));
        if (!instruction.results.empty()) defineResults(instruction, node);
    }

    void write(const std::string& tensor, Value value) {
        if (const auto unknown = m_unknownOps.find(m_values.rootOf(tensor)); unknown != m_unknownOps.end())
            m_writtenUnknowns.push_back(unknown->second);
        m_values.write(tensor, value);
    }

    /// The tensor that an op works on, or an empty name.
    static std::string selfOf(const Instruction& instruction) {
        const size_t position = shortName(instruction.origin.op) == "einsum" ? 1 : 0;
        if (position >= instruction.arguments.size()) return {};
        const std::vector<std::string>& tensors = instruction.arguments[position].tensors;
        return tensors.size() == 1 ? tensors.front() : "";
    }

    static bool isInPlace(const Instruction& instruction) {
        return functionalName(instruction.origin.op) != instruction.origin.op;
    }

    void defineResults(const Instruction& instruction, const Node& node) {
        const std::string self = selfOf(instruction);
        // An einsum that sums nothing is a permute. An in-place view, such as t_, changes no element.
        const bool mayAlias =
            !self.empty() && !shortName(instruction.origin.op).ends_with("_copy") &&
            (node.op->has(MayShareMemory) ||
             (node.is(edge::kEinsum) && node.type().count() == m_builder.type(node.input(0)).count()));
        if (!self.empty() && !mayAlias && isInPlace(instruction) &&
            m_builder.type(m_values.read(self)) == node.type()) {
            write(self, node.output());
            return m_values.defineAsSame(instruction.results.front(), self);
        }
        if (!self.empty() && node.is(kOpaque) && isInPlace(instruction)) m_writtenUnknowns.push_back(node.name);
        for (int32_t i = 0; i < std::ssize(instruction.results); ++i) {
            m_values.define(instruction.results[i], node.output(i));
            if (node.is(kOpaque)) m_unknownOps[instruction.results[i]] = node.name;
            if (mayAlias && sharesMemory(instruction, self, instruction.results[i]))
                m_values.markAsView(instruction.results[i], self);
        }
    }

    /// The strides of the axes that are longer than 1, since the others say nothing.
    Ints stridesOf(const std::string& name, bool ifContiguous = false) const {
        const Shape& shape = typeOf(name).shape;
        const Ints strides = ifContiguous ? contiguousStrides(shape) : m_program.strides.at(name);
        Ints telling;
        for (size_t axis = 0; axis < std::min(shape.size(), strides.size()); ++axis)
            if (shape[axis] != 1) telling.push_back(strides[axis]);
        return telling;
    }

    bool isContiguous(const std::string& name) const {
        return stridesOf(name) == stridesOf(name, /*ifContiguous=*/true);
    }

    /// as_strided reads its operand's storage, and ours is always row-major and the tensor's own.
    void requirePlainStorage(const Instruction& instruction) {
        if (instruction.arguments.empty() || instruction.arguments[0].tensors.size() != 1) reject("it has no operand");
        const std::string& self = instruction.arguments[0].tensors[0];
        m_values.read(self);
        const std::string& root = m_values.rootOf(self);
        if (!isContiguous(self) || !isContiguous(root) || typeOf(root).count() != typeOf(self).count())
            reject("it reads the storage of a tensor that is not contiguous, or is part of another");
    }

    /// Some ops give a view when they can, and otherwise a copy. The file's strides tell which.
    bool sharesMemory(const Instruction& instruction, const std::string& operand, const std::string& result) const {
        const std::string_view op = shortName(instruction.origin.op);
        if (typeOf(operand).dtype != typeOf(result).dtype || isSet(instruction, "copy")) return false;
        if (op == "contiguous" || op == "to") return stridesOf(operand) == stridesOf(result);
        if (op == "einsum") return typeOf(operand).rank() == typeOf(result).rank();
        return (!op.starts_with("reshape") && op != "flatten") || isContiguous(operand) || !isContiguous(result);
    }

    /// A weight that the program changes is state, not a constant. It, or an input, gets its new value at the end.
    void storeWrittenTensors() {
        for (const auto& [placeholder, initial] : m_placeholders) {
            const bool isInput = !placeholder->value;
            const auto& updates = isInput ? m_program.inputUpdates : m_program.weightUpdates;
            const auto declared = updates.find(isInput ? placeholder->name : placeholder->qualifiedName);
            m_builder.setOrigins(m_builder.producer(initial).origins);
            const Value last = m_values.read(declared == updates.end() ? placeholder->name : declared->second);
            if (last == initial) continue;
            m_builder.add(edge::kStore, {initial, last});
            if (isInput) continue;
            m_builder.edit(initial).op = &edge::kState;
            m_shared.model.state.push_back({placeholder->qualifiedName, m_builder.type(initial)});
            if (m_shared.model.obstacle.empty())
                m_shared.model.warnings.push_back(
                    {Warning::Kind::Model, fmt::format("The buffer '{}' is state. A run starts from its saved "
                                                       "value, and samples are taken as consecutive calls.",
                                                       placeholder->qualifiedName)});
        }
    }

    Value bindCond(const Instruction& instruction) {
        const auto& arguments = instruction.arguments;
        if (arguments.size() != 4 || !arguments[1].branch || !arguments[2].branch || arguments[0].tensors.empty())
            reject("its condition is not a tensor");
        Values inputs{m_values.read(arguments[0].tensors.front())};
        for (const std::string& name : arguments[3].tensors) inputs.push_back(m_values.read(name));
        const auto branch = [&](size_t index) { return share(Importer(*arguments[index].branch, m_shared).run()); };
        return checked(m_builder.addAll(edge::kCond, inputs, {{"then", branch(1)}, {"else", branch(2)}}), instruction);
    }

    /// A VGF file gives each scalar one axis.
    static bool isPaddedScalar(const Type& inBody, const Type& outside) {
        return outside.rank() == 0 && inBody.shape == Shape{1};
    }

    Graph withDeclaredScalars(const Instruction& instruction) const {
        const Graph& body = *instruction.body;
        const auto isPadded = [&](size_t i) {
            return i < instruction.results.size() &&
                   isPaddedScalar(body.type(body.outputs[i]), typeOf(instruction.results[i]));
        };
        Builder b(body.origins);
        for (const Node& node : body.nodes) b.append(node);
        Values outputs = body.outputs;
        for (size_t i = 0; i < outputs.size(); ++i) {
            b.setOrigins(b.producer(outputs[i]).origins);
            if (isPadded(i)) outputs[i] = edge::view(b, outputs[i], {});
        }
        return outputs == body.outputs ? body : b.finish(outputs);
    }

    Value bindDelegate(const Instruction& instruction) {
        Graph body = withDeclaredScalars(instruction);
        Origins& origins = *m_shared.origins;
        for (Node& node : body.nodes)
            for (OriginId& origin : node.origins) origin += static_cast<OriginId>(origins.size());
        origins.insert(origins.end(), body.origins->begin(), body.origins->end());
        body.origins = m_shared.origins;
        Values inputs;
        for (const Argument& argument : instruction.arguments) inputs.push_back(operand(argument, DType::I32));
        for (size_t i = 0; i < std::min(inputs.size(), body.inputs.size()); ++i)
            if (inputs[i] && isPaddedScalar(body.node(body.inputs[i]).type(), m_builder.type(inputs[i])))
                inputs[i] = edge::view(m_builder, inputs[i], {1});
        return checked(m_builder.addAll(kDelegate, inputs,
                                        {{"partition", instruction.partition}, {"body", share(std::move(body))}}),
                       instruction);
    }

    /// The operands and the attributes, under the op's schema.
    std::pair<Values, Attrs> argumentsOf(const OpDef& op, const Instruction& instruction) {
        const auto& slots = op.schema.operands;
        Attrs attrs;
        std::vector<Values> operands(slots.size(), Values(1));
        // A Python number takes its dtype from the tensor that it is combined with.
        DType partner = DType::Bool;
        for (const Argument& argument : instruction.arguments)
            if (argument.tensors.size() == 1 && !argument.tensors[0].empty())
                partner = std::max(partner, typeOf(argument.tensors[0]).dtype);

        for (const Argument& argument : instruction.arguments) {
            if (kPlacementArguments.contains(argument.name)) continue;
            if (!argument.understood)
                reject("its argument '{}' depends on the data, or is not a plain value", argument.name);
            const size_t slot = slotOf(op, instruction, argument);
            if (slot == slots.size()) {
                attrs.set(argument.name, settingOf(argument));
            } else if (slots[slot].list) {
                operands[slot].clear();
                for (const std::string& name : argument.tensors)
                    operands[slot].push_back(name.empty() ? Value{} : m_values.read(name));
            } else {
                const bool isExact = slot == 1 && edge::isShortFloat(partner) && edge::takesExactNumber(op.name);
                operands[slot] = {
                    operand(argument, isExact && isRoundedBy(partner, argument.value) ? DType::F32 : partner)};
            }
        }

        Values inputs;
        for (const Values& values : operands) inputs.insert(inputs.end(), values.begin(), values.end());
        return {inputs, attrs};
    }

    /// For results that hold nothing, and for an op along an axis of a tensor that has none.
    Value bindDegenerate(const OpDef& op, const Instruction& instruction) {
        Values inputs;
        Attrs attrs;
        std::tie(inputs, attrs) = argumentsOf(op, instruction);
        const Type& declared = typeOf(instruction.results.front());
        const auto lacksAxes = [&](Value input) { return input && m_builder.shape(input).empty(); };
        const bool isEmpty = declared.count() == 0 && declared.dtype != DType::Other;
        if (instruction.results.size() > 1 ||
            (!isEmpty && (!attrs.has("dim") || std::ranges::none_of(inputs, lacksAxes))))
            reject("it is no such op");
        if (isEmpty) return m_builder.constant(Tensor(declared));
        for (Value& input : inputs)
            if (lacksAxes(input)) input = edge::view(m_builder, input, {1});
        return checked(m_builder.addAll(edge::kView, {m_builder.add(op, inputs, attrs)}, {{"size", declared.shape}}),
                       instruction);
    }

    Value bind(const OpDef& op, const Instruction& instruction) {
        auto [inputs, attrs] = argumentsOf(op, instruction);
        for (Value& input : inputs) {
            if (!input) continue;
            const Type& type = m_builder.type(input);
            if (!isKnown(type.shape) || type.dtype == DType::Other)
                reject("an operand's shape depends on the data, or its dtype is not supported");
            const DType result = typeOf(instruction.results.front()).dtype;
            if (instruction.underAutocast && isFloat(type.dtype) && isFloat(result) && type.dtype != result &&
                !op.has(MayShareMemory))
                input = m_builder.add(edge::kCast, {input}, {{"dtype", result}});
        }
        const bool qdq = op.has(Quantizes) || op.has(Dequantizes);
        if (qdq && !inputs[0]) reject("it has no operand");
        // PyTorch has one op for convolutions of every rank.
        if (&op == &edge::kConvolution && inputs[0] && m_builder.type(inputs[0]).rank() == 3)
            return checked(m_builder.addAll(*findOp("aten.convolution.1d"), inputs, attrs), instruction);
        if (&op == &edge::kConvolution && inputs[0] && m_builder.type(inputs[0]).rank() == 5)
            return checked(m_builder.addAll(*findOp("aten.convolution.3d"), inputs, attrs), instruction);
        if (&op == &edge::kUpsampleNearest) attrs = withNearestShortcut(attrs, instruction);
        Values results = m_builder.addAll(op, inputs, qdq ? qdqAttrs(attrs, m_builder.type(inputs[0])) : attrs);
        // An in-place op computes in the promoted type, and stores in its own.
        const DType declared = typeOf(instruction.results.front()).dtype;
        const bool wasWidened = edge::isShortFloat(declared) && edge::takesExactNumber(op.name);
        if ((isInPlace(instruction) && !op.has(MayShareMemory)) || wasWidened)
            results[0] = edge::castTo(m_builder, results[0], declared);
        return checked(results, instruction);
    }

    /// PyTorch's kernel for small or channels-last images ignores a factor that leaves a size equal, or doubles it.
    Attrs withNearestShortcut(const Attrs& attrs, const Instruction& instruction) const {
        const std::string self = selfOf(instruction);
        const Shape &from = typeOf(self).shape, &to = typeOf(instruction.results.front()).shape;
        if (!attrs.has("scale_factors") || from.size() != 4 || to.size() != 4) return attrs;
        const bool isChannelsLast =
            from[1] > 3 && m_program.strides.at(self).size() == 4 && m_program.strides.at(self)[1] == 1;
        if (to[2] + to[3] > 128 && !isChannelsLast) return attrs;
        Floats factors = attrs.floats("scale_factors");
        for (size_t i = 0; i < std::min<size_t>(factors.size(), 2); ++i)
            for (const int64_t whole : {1, 2})
                if (to[i + 2] == whole * from[i + 2]) factors[i] = static_cast<double>(whole);
        return attrs.with("scale_factors", factors);
    }

    /// By name; or else by position, since overloads and in-place forms name their operands differently.
    static size_t slotOf(const OpDef& op, const Instruction& instruction, const Argument& argument) {
        const auto& slots = op.schema.operands;
        const auto named = std::ranges::find(slots, argument.name, &Schema::Operand::name);
        const size_t position = &argument - instruction.arguments.data();
        const bool isSetting = std::ranges::count(op.schema.settings, argument.name, &Schema::Setting::name) > 0;
        if (named != slots.end() || isSetting) return named - slots.begin();
        const bool taken = position < slots.size() &&
                           std::ranges::count(instruction.arguments, slots[position].name, &Argument::name) > 0;
        return position < slots.size() && !taken && !slots[position].optional ? position : slots.size();
    }

    Value checked(const Values& results, const Instruction& instruction) const {
        if (results.size() < instruction.results.size()) reject("it has more results than expected");
        for (size_t i = 0; i < instruction.results.size(); ++i)
            if (const Type& declared = typeOf(instruction.results[i]); m_builder.type(results[i]) != declared)
                reject("the file gives its result as {}, but Delegraph infers {}", toString(declared),
                       toString(m_builder.type(results[i])));
        return results.front();
    }

    AttrValue settingOf(const Argument& argument) {
        if (argument.tensors.empty()) return argument.isTensorList ? AttrValue(Ints{}) : argument.value;
        const Tensor* constant = m_builder.constantOf(m_values.read(argument.tensors.front()));
        if (!constant) reject("its argument '{}' is computed while the model runs", argument.name);
        return *constant;
    }

    /// A Python number becomes a rank-0 constant that does not widen its partner, whose dtype is `like`.
    Value operand(const Argument& argument, DType like) {
        if (!argument.tensors.empty()) return m_values.read(argument.tensors.front());
        if (const auto* real = std::get_if<double>(&argument.value))
            return m_builder.scalar(*real, isFloat(like) ? like : DType::F32);
        if (const auto* flag = std::get_if<bool>(&argument.value)) return m_builder.scalar(*flag, DType::Bool);
        const auto* whole = std::get_if<int64_t>(&argument.value);
        if (!whole) return {};
        const bool fits =
            isFloat(like) || (like != DType::Bool && *whole >= lowestOf(like) && *whole <= highestOf(like));
        return m_builder.constant(Tensor::ofInts(fits ? like : DType::I64, {*whole}).reshaped({}));
    }

    /// After its own results, it gives the new value of each tensor that it may have written.
    Node& opaque(const Instruction& instruction, const OpDef* op, const std::vector<std::string>& written,
                 const std::string& why) {
        Node node{.op = &kOpaque, .attrs = {{"op", instruction.origin.op}, {"why", why}}};
        for (const auto& [name, fact] : instruction.facts) node.attrs.set(name, fact);
        for (const Argument& argument : instruction.arguments)
            for (const std::string& name : argument.tensors)
                if (!name.empty()) node.inputs.push_back(m_values.read(name));
        for (const std::string& name : instruction.results) node.outputs.push_back(typeOf(name));
        for (const std::string& name : written) node.outputs.push_back(typeOf(name));
        if (op && written.empty() && instruction.obstacle.empty() && !isInPlace(instruction))
            catchRejection([&] { makeRunnable(node, *op, instruction); });
        return m_builder.append(std::move(node));
    }

    /// Where all that is unknown is a size, the op can be bound once its operands are there.
    void makeRunnable(Node& node, const OpDef& known, const Instruction& instruction) {
        const auto hasOpenSize = [](const Type& type) { return !isKnown(type.shape); };
        const auto isMask = [&](Value input) { return m_builder.type(input).dtype == DType::Bool; };
        const bool takesMask = &known == &edge::kIndex && !node.inputs.empty() &&
                               std::any_of(node.inputs.begin() + 1, node.inputs.end(), isMask);
        const OpDef& op = takesMask ? *findOp("aten.index.masks") : known;
        const bool isOpen =
            op.has(SizedByData) || std::ranges::any_of(node.outputs, hasOpenSize) ||
            std::ranges::any_of(node.inputs, [&](Value input) { return hasOpenSize(m_builder.type(input)); });
        if (!isOpen || op.has(Quantizes) || op.has(Dequantizes) || &op == &edge::kCond) return;
        const auto [inputs, attrs] = argumentsOf(op, instruction);
        for (const Attr& attr : op.schema.complete(attrs)) node.attrs.set(attr.name, attr.value);
        node.attrs.set("runs_as", std::string(op.name));
        node.inputs = inputs;
    }

    const Type& typeOf(const std::string& name) const {
        if (!m_program.types.contains(name)) reject("the graph gives no type for '{}'", name);
        const Type& type = m_program.types.at(name);
        if (isKnown(type.shape)) within(name, [&] { return type.count(); });
        return type;
    }

    const Program& m_program;
    Shared& m_shared;
    Builder m_builder;
    TensorValues m_values;
    TensorNames m_used;
    std::vector<std::pair<const Placeholder*, Value>> m_placeholders;
    /// The name of the opaque node that gives each of these tensors.
    std::unordered_map<std::string, std::string> m_unknownOps;
    std::vector<std::string> m_writtenUnknowns;
};

} // namespace

void importProgram(const Program& program, Model& model) {
    Shared shared{model};
    model.graph = share(Importer(program, shared).run());
}

} // namespace dg::pt2
