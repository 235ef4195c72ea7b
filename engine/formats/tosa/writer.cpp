#include "engine/formats/tosa/operators.h"
#include "engine/formats/tosa/tosa.h"
#include "engine/ops/tosa/tosa.h"
#include "engine/support/error.h"

#include <tosa_generated.h>

#include <algorithm>
#include <map>
#include <set>

namespace dg {
namespace {

using namespace tosa_wire;
using flatbuffers::Offset;
using Data = Offset<flatbuffers::Vector<uint8_t>>;
using Name = Offset<flatbuffers::String>;

uint32_t codeOf(DType dtype) {
    const auto* row = std::ranges::find(kTypeRows, dtype, &TypeRow::dtype);
    ensure(row != std::end(kTypeRows), "a TOSA graph has only TOSA's types");
    return row->code;
}

std::set<NodeId> int4WeightsOf(const Graph& graph) {
    const Uses uses(graph);
    std::set<NodeId> weights;
    for (const Node& node : graph.nodes) {
        const auto takesAsWeight = [&](NodeId id) {
            if (id == Uses::kReturned) return false;
            const Node& user = graph.node(id);
            return (user.is(tosa::kConv) || user.is(tosa::kDepthwiseConv) || user.is(tosa::kTransposeConv)) &&
                   user.input(0) != node.output() && graph.type(user.input(0)).dtype == DType::I8 &&
                   user.attrs.integer("weight_zp") == 0;
        };
        if (node.is(kConstant) && node.type().dtype == DType::I8 &&
            std::ranges::all_of(uses.of(node.output()), takesAsWeight) &&
            std::ranges::all_of(node.attrs.tensor("value").values<int8_t>(),
                                [](int8_t code) { return std::abs(code) <= 7; }))
            weights.insert(node.id);
    }
    return weights;
}

class Writer {
public:
    Writer(const Graph& graph, std::set<NodeId> int4Weights)
        : m_graph(graph), m_int4Weights(std::move(int4Weights)), m_builder(flatbufferRoomFor(graph)) {}

    Bytes write() {
        for (const Node& node : m_graph.nodes) {
            m_names.push_back(node.is(kConstant) ? addWeight(node)
                                                 : addTensor(node.name, node.type().shape, codeOf(node.type().dtype)));
            if (isCompute(node)) addOperator(node);
        }
        std::vector<Name> inputs, outputs;
        for (const NodeId input : m_graph.inputs) inputs.push_back(m_names[input]);
        for (const Value output : m_graph.outputs) outputs.push_back(m_names[output.node]);
        const std::vector blocks{
            CreateBlockDirect(m_builder, "main", &m_operators, &m_tensors, &inputs, &outputs, &m_shapes)};
        const std::vector regions{CreateRegionDirect(m_builder, "main", &blocks)};
        FinishFileBuffer(m_builder, CreateFileDirect(m_builder, CreateVersion(m_builder, 1, 0, 0, false), &regions));
        return {m_builder.GetBufferPointer(), m_builder.GetBufferPointer() + m_builder.GetSize()};
    }

private:
    Data addData(const Tensor& tensor) {
        ByteView bytes = tensor.bytes();
        Bytes packed;
        if (tensor.dtype() == DType::I48) {
            for (size_t at = 0; at < bytes.size(); at += sizeof(int64_t))
                packed.insert(packed.end(), &bytes[at], &bytes[at] + kBytesOfI48);
            bytes = packed;
        }
        m_builder.ForceVectorAlignment(bytes.size(), 1, 8);
        return m_builder.CreateVector(bytes.data(), bytes.size());
    }

    Name addTensor(const std::string& text, const Shape& shape, uint32_t typeCode, Data data = 0) {
        const Name name = m_builder.CreateString(text);
        m_tensors.push_back(
            CreateTensorEntry(m_builder, name, m_builder.CreateVector(narrowed(shape)), typeCode, data));
        return name;
    }

    Name addConstant(const std::string& name, const Type& type, Data data) {
        return addEntry(kConstCode, writeFields(m_builder, {}, {}), {},
                        addTensor(name, type.shape, codeOf(type.dtype), data));
    }

    Name addConstant(const std::string& name, const Tensor& tensor) {
        return addConstant(name, tensor.type(), addData(tensor));
    }

    Name addInt4(const std::string& text, const Tensor& codes) {
        Bytes packed((codes.count() + 1) / 2);
        for (size_t i = 0; const uint8_t code : codes.bytes()) {
            packed[i / 2] |= (code & 0xF) << (i % 2 * 4);
            ++i;
        }
        const Data data = addData(Tensor({DType::U8, {std::ssize(packed)}}, packed));
        return addEntry(kConstCode, writeFields(m_builder, {}, {}), {},
                        addTensor(text, codes.shape(), kInt4Code, data));
    }

    /// Equal constants share their bytes, as those of an unrolled loop do.
    Name addWeight(const Node& node) {
        const Tensor& tensor = node.attrs.tensor("value");
        if (m_int4Weights.contains(node.id)) return addInt4(node.name, tensor);
        Data& data = m_dataOf[{tensor.dtype(), asText(tensor.bytes())}];
        if (data.IsNull()) data = addData(tensor);
        return addConstant(node.name, tensor.type(), data);
    }

    Name addShape(const std::string& text, const Ints& sizes) {
        const Name name = m_builder.CreateString(text);
        m_shapes.push_back(CreateShapeEntry(m_builder, name, sizes.size(), addData(Tensor::ofInts(DType::I64, sizes))));
        return addEntry(kConstShapeCode, writeFields(m_builder, {}, {}), {}, name);
    }

    Name addEntry(uint32_t code, Offset<Attributes> attributes, const std::vector<Name>& inputs, Name output) {
        const std::vector outputs{output};
        m_operators.push_back(CreateOperatorEntryDirect(m_builder, code, code, attributes, &inputs, &outputs));
        return output;
    }

    Name addAttrOperand(const Node& node, const AttrOperand& operand) {
        const std::string name = fmt::format("{}:{}", node.name, operand.attr);
        const auto single = [&](DType dtype) {
            return addConstant(name, Tensor::of({dtype, {1}}, {node.attrs.number(operand.attr)}));
        };
        const auto list = [&](DType dtype) {
            return addConstant(name, Tensor::ofInts(dtype, node.attrs.ints(operand.attr)));
        };
        using Kind = AttrOperand::Kind;
        switch (operand.kind) {
        case Kind::LikeFirst: return single(m_graph.type(node.input(0)).dtype);
        case Kind::LikeSecond:
            if (m_int4Weights.contains(node.input(1).node)) return addInt4(name, Tensor(Type{DType::I8, {1}}));
            return single(m_graph.type(node.input(1)).dtype);
        case Kind::LikeResult: return single(node.type().dtype);
        case Kind::Shifts: return list(DType::I8);
        case Kind::Multipliers: return list(node.attrs.flag("scale32") ? DType::I32 : DType::I16);
        default: return addShape(name, node.attrs.ints(operand.attr));
        }
    }

    Attrs fieldValues(const Node& node) const {
        const DType input = m_graph.type(node.input(0)).dtype;
        const DType wide = node.is(tosa::kAvgPool) ? DType::I32 : tosa::accumulatorOf(input);
        Attrs attrs = node.attrs.with(kAccumulatorField, int64_t{codeOf(isFloat(input) ? DType::F32 : wide)});
        for (const std::string_view field : kElementFields) {
            if (!attrs.has(field)) continue;
            const Tensor element = Tensor::of({input, {}}, {attrs.number(field)});
            attrs.set(field, Ints(element.bytes().begin(), element.bytes().end()));
        }
        return attrs;
    }

    void addOperator(const Node& node) {
        const auto row = std::ranges::find(operatorRows(), node.op, &OperatorRow::op);
        ensure(row != operatorRows().end(), "a TOSA graph has only TOSA's ops");
        std::vector<Name> inputs;
        for (const Value input : node.inputs) inputs.push_back(m_names[input.node]);
        for (const AttrOperand& operand : row->attrOperands) inputs.push_back(addAttrOperand(node, operand));
        addEntry(row->code, writeFields(m_builder, row->fields, fieldValues(node)), inputs, m_names[node.id]);
    }

    const Graph& m_graph;
    std::set<NodeId> m_int4Weights;
    flatbuffers::FlatBufferBuilder m_builder;
    std::vector<Name> m_names;
    std::map<std::pair<DType, std::string_view>, Data> m_dataOf;
    std::vector<Offset<TensorEntry>> m_tensors;
    std::vector<Offset<ShapeEntry>> m_shapes;
    std::vector<Offset<OperatorEntry>> m_operators;
};

} // namespace

Bytes writeTosa(const Graph& graph) { return Writer(graph, {}).write(); }
Bytes writeTosaWithInt4(const Graph& graph) { return Writer(graph, int4WeightsOf(graph)).write(); }

} // namespace dg
