#include "engine/formats/vgf/graph_module.h"

#include "engine/formats/artifact_builder.h"
#include "engine/formats/tosa/operators.h"
#include "engine/kernels/movement.h"
#include "engine/support/text.h"

#include <algorithm>

#include <map>
#include <utility>

namespace dg::vgf_wire {
namespace {

using Words = std::span<const uint32_t>;

constexpr uint32_t kSpirvMagic = 0x07230203;
constexpr size_t kHeaderWords = 5;

enum class Opcode : uint16_t {
    ExtInstImport = 11,
    ExtInst = 12,
    TypeBool = 20,
    TypeInt = 21,
    TypeFloat = 22,
    TypeArray = 28,
    ConstantTrue = 41,
    ConstantFalse = 42,
    Constant = 43,
    ConstantComposite = 44,
    ConstantNull = 46,
    TypeTensor = 4163,
    GraphConstant = 4181,
    Graph = 4183,
    GraphInput = 4184,
    GraphSetOutput = 4185,
    ConstantReplicate = 4461,
};

uint32_t wordAt(Words words, size_t index) {
    if (index >= words.size()) reject("an instruction of its SPIR-V module is cut short");
    return words[index];
}

template <class T> const T& defined(const std::map<uint32_t, T>& table, uint32_t id) {
    if (!table.contains(id)) reject("its SPIR-V module uses %{} as what it is not, or is not known here", id);
    return table.at(id);
}

DType integerType(uint32_t bits) {
    // TOSA's 48 bits are held in 64.
    const std::map<uint32_t, DType> types = {{8, DType::I8}, {16, DType::I16}, {32, DType::I32}, {64, DType::I48}};
    return types.contains(bits) ? types.at(bits) : DType::Other;
}

class ModuleReader {
public:
    explicit ModuleReader(const std::function<ByteView(uint32_t)>& constantData) : m_constantData(constantData) {}

    Graph read(Words words) {
        if (words.size() < kHeaderWords || words[0] != kSpirvMagic) reject("its module is not SPIR-V");
        for (words = words.subspan(kHeaderWords); !words.empty();) {
            const size_t length = words[0] >> 16;
            if (length == 0 || length > words.size()) reject("an instruction of its SPIR-V module is cut short");
            add(static_cast<Opcode>(words[0] & 0xffff), words.subspan(1, length - 1));
            words = words.subspan(length);
        }
        Values outputs;
        for (const auto& [position, output] : m_outputs) outputs.push_back(output);
        return m_builder.finish(outputs);
    }

private:
    void add(Opcode opcode, Words operands) {
        const auto at = [&](size_t index) { return wordAt(operands, index); };
        const auto type = [&] { return defined(m_types, at(0)); };
        const auto from = [&](size_t first) {
            at(first - 1);
            return operands.subspan(first);
        };
        switch (opcode) {
        case Opcode::TypeBool: m_types[at(0)] = {DType::Bool, {}}; break;
        case Opcode::TypeInt: m_types[at(0)] = {integerType(at(1)), {}}; break;
        case Opcode::TypeFloat:
            m_types[at(0)] = {operands.size() > 2 ? (at(1) == 16 ? DType::BF16 : DType::Other)
                                                  : (at(1) == 16 ? DType::F16 : DType::F32),
                              {}};
            break;
        case Opcode::TypeArray: setShaped(at(0), at(1), at(2)); break;
        case Opcode::TypeTensor: setShaped(at(0), at(1), at(3)); break;
        case Opcode::ConstantTrue: m_constants[at(1)] = Tensor::of({DType::Bool, {}}, {1}); break;
        case Opcode::ConstantFalse:
        case Opcode::ConstantNull:
            m_constants[at(1)] = Tensor::lazy(type(), [zeros = type()] { return Tensor(zeros); });
            break;
        case Opcode::Constant: m_constants[at(1)] = numberOf(type(), from(2)); break;
        case Opcode::ConstantComposite: m_constants[at(1)] = composite(type(), from(2)); break;
        case Opcode::ConstantReplicate: m_constants[at(1)] = replicated(type(), defined(m_constants, at(2))); break;
        case Opcode::GraphConstant: m_constants[at(1)] = stored(type(), m_constantData(at(2))); break;
        case Opcode::Graph:
            if (std::exchange(m_hasGraph, true)) reject("its module holds several graphs");
            break;
        case Opcode::GraphInput:
            if (positionIn(at(2)) != m_inputCount) reject("its inputs are not in order");
            m_values[at(1)] = m_builder.named(m_builder.input("", type()), fmt::format("input_{}", m_inputCount++));
            break;
        case Opcode::GraphSetOutput: m_outputs[positionIn(at(1))] = valueOf(at(0)); break;
        case Opcode::ExtInstImport:
            if (const ByteView name(reinterpret_cast<const uint8_t*>(operands.data()), operands.size_bytes());
                asText(name).find("TOSA.001000.") == 4)
                m_tosaSet = at(0);
            break;
        case Opcode::ExtInst:
            // The instructions are in the order of TOSA's own codes, which start at 1.
            if (const uint32_t code = at(3) + 1; at(2) == m_tosaSet) addOperator(code, at(1), type(), from(4));
            break;
        }
    }

    void setShaped(uint32_t id, uint32_t element, uint32_t shape) {
        if (!m_types.contains(element) || !m_constants.contains(shape)) return;
        const Type type{m_types.at(element).dtype, m_constants.at(shape).ints()};
        elementCount(type.shape);
        m_types[id] = type;
    }

    static Tensor numberOf(const Type& type, Words words) {
        const auto* first = reinterpret_cast<const uint8_t*>(words.data());
        if (type.dtype == DType::Other || type.byteCount() > static_cast<int64_t>(words.size_bytes()))
            reject("a constant is cut short, or of an unknown type");
        return {type, Bytes(first, first + type.byteCount())};
    }

    static Tensor stored(const Type& type, ByteView bytes) {
        const bool isWhole = type.dtype == DType::I48 && std::ssize(bytes) == type.byteCount();
        return isWhole ? Tensor(type, {bytes.begin(), bytes.end()})
                       : tosa_wire::tensorOf(type, {bytes.begin(), bytes.end()});
    }

    Tensor composite(const Type& type, Words parts) const {
        Bytes bytes;
        for (const uint32_t part : parts) {
            if (defined(m_constants, part).type().byteCount() > type.byteCount() - std::ssize(bytes))
                reject("a constant has too many parts");
            append(bytes, m_constants.at(part).bytes());
        }
        return {type, std::move(bytes)};
    }

    static Tensor replicated(const Type& type, const Tensor& part) {
        if (part.dtype() != type.dtype || kernels::broadcastShape(part.shape(), type.shape) != type.shape)
            reject("a constant has parts of another type");
        return kernels::broadcast(part, type.shape);
    }

    int64_t positionIn(uint32_t id) const {
        return std::get<int64_t>(tosa_wire::numberIn(defined(m_constants, id).to(DType::I64)));
    }

    Value valueOf(uint32_t id) {
        if (!m_values.contains(id))
            m_values[id] =
                m_builder.named(m_builder.constant(defined(m_constants, id)), fmt::format("constant_{}", id));
        return m_values.at(id);
    }

    void addOperator(uint32_t code, uint32_t id, const Type& declared, Words operands) {
        const std::string name = tosa_wire::operatorName(code);
        const auto known = catchRejection([&] { return knownOperator(code, declared, operands); });
        Values computed;
        for (const uint32_t operand : operands)
            if (m_values.contains(operand)) computed.push_back(m_values.at(operand));
        const Value result =
            known ? *known : m_builder.opaque("tosa." + name, known.error().what(), computed, {declared})[0];
        m_values[id] = m_builder.named(result, fmt::format("{}_{}", lowercase(name), id));
    }

    /// Its attributes come first, in the order of the slots that they have in a TOSA file.
    Value knownOperator(uint32_t code, const Type& declared, Words operands) {
        using namespace tosa_wire;
        const auto row = std::ranges::find(operatorRows(), code, &OperatorRow::code);
        if (row == operatorRows().end()) reject("Delegraph does not know this operator");
        Attrs attrs;
        size_t firstInput = 0;
        for (const FlatField& field : row->fields) {
            const Tensor& value = defined(m_constants, wordAt(operands, field.slot));
            firstInput = std::max<size_t>(firstInput, field.slot + 1);
            if (field.fixed && positionIn(operands[field.slot]) != *field.fixed)
                reject("its {} is not supported", field.attr);
            if (field.fixed || field.attr == kAccumulatorField) continue;
            if (field.kind == FlatField::Kind::Ints) attrs.set(field.attr, value.ints());
            else if (field.kind == FlatField::Kind::Flag) attrs.set(field.attr, positionIn(operands[field.slot]) != 0);
            else attrs.set(field.attr, numberIn(value));
        }
        if (operands.size() <= firstInput + row->attrOperands.size())
            reject("it has only {} operands", operands.size());
        const Words trailing = operands.last(row->attrOperands.size());
        for (size_t i = 0; i < trailing.size(); ++i)
            setFromOperand(attrs, row->attrOperands[i], defined(m_constants, trailing[i]));
        Values inputs;
        for (const uint32_t id : operands.first(operands.size() - trailing.size()).subspan(firstInput))
            inputs.push_back(valueOf(id));
        return addDeclared(m_builder, *row->op, inputs, attrs, declared);
    }

    const std::function<ByteView(uint32_t)>& m_constantData;
    std::map<uint32_t, Type> m_types;
    std::map<uint32_t, Tensor> m_constants;
    std::map<uint32_t, Value> m_values;
    std::map<int64_t, Value> m_outputs;
    std::optional<uint32_t> m_tosaSet;
    int64_t m_inputCount = 0;
    bool m_hasGraph = false;
    ArtifactBuilder m_builder;
};

} // namespace

Graph readGraphModule(std::span<const uint32_t> words, const std::function<ByteView(uint32_t)>& constantData) {
    return ModuleReader(constantData).read(words);
}

} // namespace dg::vgf_wire
