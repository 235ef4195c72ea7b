// Binds an exported program's instructions to ops. What cannot be bound becomes an opaque node that says why.
#include "engine/formats/pt2_program.h"
#include "engine/ops/edge.h"
#include "engine/ops/registry.h"

#include <algorithm>
#include <unordered_set>

namespace dg::pt2 {
namespace {

/// Arguments that say where a tensor lives, not what it holds.
const std::unordered_set<std::string> kPlacementArguments = {"memory_format", "layout", "device", "pin_memory",
                                                             "non_blocking"};

/// "aten.relu_.default" gives "aten.relu.default".
std::string functionalName(std::string op) {
    const size_t mark = op.rfind("_.");
    if (mark != std::string::npos && mark > 0 && op[mark - 1] != '_') op.erase(mark, 1);
    return op;
}

bool isTraining(const Instruction& instruction) {
    if (instruction.origin.op.find("instance_norm") != std::string::npos) return false;
    return std::ranges::any_of(instruction.arguments, [](const Argument& argument) {
        const bool* flag = std::get_if<bool>(&argument.value);
        return (argument.name == "training" || argument.name == "train") && flag && *flag;
    });
}

/// Which tensors share memory in PyTorch, so that an in-place op does not silently miss one.
class Aliases {
public:
    void addView(const std::string& name, const std::string& base) {
        const std::string root = rootOf(base);
        m_roots[name] = root;
        m_members[root].push_back(name);
    }

    std::string rootOf(const std::string& name) const { return m_roots.contains(name) ? m_roots.at(name) : name; }

    std::vector<std::string> sharingWith(const std::string& name) {
        std::vector<std::string> all = m_members[rootOf(name)];
        all.push_back(rootOf(name));
        std::erase(all, name);
        return all;
    }

private:
    std::unordered_map<std::string, std::string> m_roots;
    std::unordered_map<std::string, std::vector<std::string>> m_members;
};

class Importer {
public:
    Importer(const Program& program, Model& model) : m_program(program), m_model(model), m_builder(m_origins) {
        for (size_t i = 0; i < program.instructions.size(); ++i)
            for (const Argument& argument : program.instructions[i].arguments)
                for (const std::string& name : argument.tensors) m_lastUse[name] = i;
        for (const Argument& output : program.outputs)
            for (const std::string& name : output.tensors) m_lastUse[name] = program.instructions.size();
    }

    void run() {
        for (const Placeholder& placeholder : m_program.placeholders) add(placeholder);
        for (; m_position < m_program.instructions.size(); ++m_position)
            if (const Instruction& next = m_program.instructions[m_position]; !next.results.empty()) add(next);
        for (const std::string& buffer : m_program.updatedBuffers) noteState(buffer);

        m_builder.setOrigins({});
        Values outputs;
        for (const Argument& output : m_program.outputs) {
            if (!output.understood) reject("an output is neither a tensor nor a plain number");
            if (const Value value = operand(output, DType::I64)) outputs.push_back(value);
        }
        m_model.graph = share(m_builder.finish(outputs));
    }

private:
    void begin(Origin origin) {
        const std::string stem = origin.name;
        for (int k = 1; !m_names.insert(origin.name).second; ++k) origin.name = fmt::format("{}_{}", stem, k);
        m_builder.setOrigins({static_cast<OriginId>(m_origins->size())});
        m_origins->push_back(std::move(origin));
    }

    void finish(Node& node, const std::vector<std::string>& results) {
        node.name = m_origins->back().name;
        node.meaning.origin = node.origins.front();
        for (int32_t i = 0; i < std::ssize(results); ++i) m_values[results[i]] = node.output(i);
    }

    void add(const Placeholder& placeholder) {
        begin({.name = placeholder.name,
               .op = placeholder.value ? "constant" : "input",
               .module = placeholder.qualifiedName});
        const Type& type = typeOf(placeholder.name);
        if (placeholder.value && placeholder.value.type() != type)
            reject("weight '{}' is stored as {}, but the graph needs {}", placeholder.qualifiedName,
                   toString(placeholder.value.type()), toString(type));
        if (placeholder.isBuffer) m_buffers[placeholder.name] = placeholder.qualifiedName;
        const Value value = placeholder.value ? m_builder.constant(placeholder.value) : m_builder.input("", type);
        finish(m_builder.producer(value), {placeholder.name});
    }

    void add(const Instruction& instruction) {
        begin(instruction.origin);
        const OpDef* op = findOp(functionalName(instruction.origin.op));
        const bool hasSelf = !instruction.arguments.empty() && instruction.arguments.front().tensors.size() == 1;
        const std::string self = hasSelf ? instruction.arguments.front().tensors.front() : "";
        const bool inPlace = hasSelf && functionalName(instruction.origin.op) != instruction.origin.op;

        std::vector<std::string> stale;
        if (inPlace) {
            stale = m_aliases.sharingWith(self);
            std::erase_if(stale, [&](const std::string& name) { return m_lastUse[name] <= m_position; });
            if (const std::string root = m_aliases.rootOf(self); m_buffers.contains(root)) noteState(m_buffers[root]);
        }
        const auto bound = attempt([&] {
            if (!op || op == &kOpaque || op == &kDelegate) reject("Delegraph does not know this op");
            if (!stale.empty()) reject("it writes in place to memory that '{}' shares", stale.front());
            return bind(*op, instruction);
        });
        if (!bound && isTraining(instruction))
            m_model.obstacle = "the model was exported in training mode. Call .eval() before torch.export.export";

        std::vector<std::string> results = instruction.results;
        results.insert(results.end(), stale.begin(), stale.end());
        finish(bound ? m_builder.producer(*bound) : opaque(instruction, stale, bound.error().what()), results);
        if (inPlace) m_values[self] = m_values[results.front()];
        if (inPlace || (hasSelf && op && op->has(MayAlias)))
            for (const std::string& name : instruction.results)
                if (typeOf(name).dtype == typeOf(self).dtype) m_aliases.addView(name, self);
    }

    void noteState(const std::string& buffer) {
        if (m_model.obstacle.empty())
            m_model.obstacle =
                fmt::format("the model updates its buffer '{}', and models with state cannot be compiled. "
                            "Pass the state as an input and return it as an output",
                            buffer);
    }

    Value bind(const OpDef& op, const Instruction& instruction) {
        Attrs attrs;
        Values inputs(op.schema.operands.size());
        for (const Argument& argument : instruction.arguments) {
            if (kPlacementArguments.contains(argument.name)) continue;
            if (!argument.understood)
                reject("its argument '{}' depends on the data, or is not a plain value", argument.name);
            // An in-place form calls its first operand self, whatever the functional form does.
            const bool isSelf = argument.name == "self" && &argument == &instruction.arguments.front();
            const auto slot = isSelf ? op.schema.operands.begin()
                                     : std::ranges::find(op.schema.operands, argument.name, &Schema::Operand::name);
            if (slot == op.schema.operands.end()) {
                attrs.set(argument.name, settingOf(argument));
            } else if (slot->list) {
                inputs.pop_back();
                for (const std::string& name : argument.tensors) inputs.push_back(valueOf(name));
            } else {
                const DType like = inputs.front() ? m_builder.type(inputs.front()).dtype : DType::I64;
                inputs.at(slot - op.schema.operands.begin()) = operand(argument, like);
            }
        }
        for (const Value input : inputs)
            if (input && (!isKnown(m_builder.shape(input)) || m_builder.type(input).dtype == DType::Other))
                reject("an operand's shape depends on the data, or its dtype is not supported");

        const bool qdq = op.has(Quantizes) || op.has(Dequantizes);
        const Values results = m_builder.addAll(op, inputs, qdq ? qdqAttrs(attrs, m_builder.type(inputs[0])) : attrs);
        if (results.size() < instruction.results.size()) reject("it has more results than expected");
        for (size_t i = 0; i < instruction.results.size(); ++i)
            if (const Type& declared = typeOf(instruction.results[i]); m_builder.type(results[i]) != declared)
                reject("the file gives its result as {}, but Delegraph infers {}", toString(declared),
                       toString(m_builder.type(results[i])));
        return results.front();
    }

    AttrValue settingOf(const Argument& argument) const {
        if (argument.tensors.empty()) return argument.isTensorList ? AttrValue(Ints{}) : argument.value;
        const Tensor* constant = m_builder.constantOf(valueOf(argument.tensors.front()));
        if (!constant) reject("its argument '{}' is computed while the model runs", argument.name);
        return *constant;
    }

    static Attrs qdqAttrs(const Attrs& given, const Type& input) {
        Quant quant{
            .dtype = given.dtype("dtype"), .min = given.integer("quant_min"), .max = given.integer("quant_max")};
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

    /// A Python number becomes a rank-0 constant that does not widen its partner, whose dtype is `like`.
    Value operand(const Argument& argument, DType like) {
        if (!argument.tensors.empty()) return valueOf(argument.tensors.front());
        if (const auto* real = std::get_if<double>(&argument.value))
            return m_builder.scalar(*real, isFloat(like) ? like : DType::F32);
        if (const auto* flag = std::get_if<bool>(&argument.value)) return m_builder.scalar(*flag, DType::Bool);
        if (const auto* whole = std::get_if<int64_t>(&argument.value))
            return m_builder.constant(Tensor::ofInts(like == DType::Bool ? DType::I64 : like, {*whole}).reshaped({}));
        return {};
    }

    /// Tensors that the op changes behind our back become extra results, so that their readers depend on it.
    Node& opaque(const Instruction& instruction, const std::vector<std::string>& stale, const std::string& why) {
        Node node{.op = &kOpaque, .attrs = {{"op", instruction.origin.op}, {"why", why}}};
        for (const Argument& argument : instruction.arguments)
            for (const std::string& name : argument.tensors)
                if (!name.empty()) node.inputs.push_back(valueOf(name));
        for (const std::string& name : instruction.results) node.outputs.push_back(typeOf(name));
        for (const std::string& name : stale) node.outputs.push_back(typeOf(name));
        return m_builder.append(std::move(node));
    }

    Value valueOf(const std::string& name) const {
        if (!m_values.contains(name)) reject("the graph uses '{}' before it is defined", name);
        return m_values.at(name);
    }

    const Type& typeOf(const std::string& name) const {
        if (!m_program.types.contains(name)) reject("the graph gives no type for '{}'", name);
        const Type& type = m_program.types.at(name);
        if (isKnown(type.shape)) within(name, [&] { return type.count(); });
        return type;
    }

    const Program& m_program;
    Model& m_model;
    std::shared_ptr<Origins> m_origins = std::make_shared<Origins>();
    Builder m_builder;
    size_t m_position = 0;
    Aliases m_aliases;
    std::unordered_map<std::string, Value> m_values;
    std::unordered_map<std::string, size_t> m_lastUse;
    std::unordered_map<std::string, std::string> m_buffers;
    std::unordered_set<std::string> m_names;
};

} // namespace

void importProgram(const Program& program, Model& model) { Importer(program, model).run(); }

} // namespace dg::pt2
