#include "engine/formats/tflite/operators.h"
#include "engine/formats/tflite/tflite.h"
#include "engine/support/error.h"

#include <tflite_generated.h>

#include <algorithm>
#include <map>

namespace dg {
namespace {

using namespace tflite_wire;
using flatbuffers::Offset;

class Writer {
public:
    explicit Writer(const Graph& graph) : m_graph(graph), m_builder(flatbufferRoomFor(graph)) {}

    Bytes write() {
        m_buffers.push_back(CreateBuffer(m_builder));
        for (const Node& node : m_graph.nodes) {
            m_tensorOf.push_back(
                addTensor(node.name, node.type(), node.is(kConstant) ? node.attrs.tensor("value") : Tensor()));
            if (isCompute(node)) addOperator(node);
        }
        std::vector<int32_t> inputs, outputs;
        for (const NodeId input : m_graph.inputs) inputs.push_back(m_tensorOf[input]);
        for (const Value output : m_graph.outputs) outputs.push_back(m_tensorOf[output.node]);
        const std::vector subgraphs{
            CreateSubgraphDirect(m_builder, &m_tensors, &inputs, &outputs, &m_operators, "main")};

        std::vector<Offset<OperatorKind>> kinds;
        for (const OperatorRow* row : m_kinds)
            kinds.push_back(CreateOperatorKind(m_builder, static_cast<int8_t>(std::min(row->code, 127)), 0,
                                               row->version, row->code));
        FinishFileBuffer(m_builder, CreateFileDirect(m_builder, 3, &kinds, &subgraphs, "Delegraph", &m_buffers));
        return {m_builder.GetBufferPointer(), m_builder.GetBufferPointer() + m_builder.GetSize()};
    }

private:
    /// Equal constants share a buffer, as those of an unrolled loop do.
    uint32_t bufferFor(ByteView bytes) {
        const auto [known, isNew] = m_bufferOf.try_emplace(asText(bytes), m_buffers.size());
        if (!isNew) return known->second;
        m_builder.ForceVectorAlignment(bytes.size(), 1, 16);
        m_buffers.push_back(CreateBuffer(m_builder, m_builder.CreateVector(bytes.data(), bytes.size())));
        return known->second;
    }

    int32_t addTensor(const std::string& name, const Type& type, const Tensor& data) {
        const uint32_t buffer = data ? bufferFor(m_written.emplace_back(data).bytes()) : 0;
        Offset<Scales> scales;
        if (const QuantPtr& quant = type.quant)
            scales = CreateScalesDirect(m_builder, &quant->scales, &quant->zeroPoints,
                                        quant->perChannel() ? static_cast<int32_t>(quant->axis) : 0);
        const auto* row = std::ranges::find(kTypeRows, type.dtype, &TypeRow::dtype);
        ensure(row != std::end(kTypeRows), "a TFLite graph has only TFLite's types");
        const auto shape = narrowed(type.shape);
        m_tensors.push_back(CreateTensorEntryDirect(m_builder, &shape, row->code, buffer, name.c_str(), scales));
        return static_cast<int32_t>(m_tensors.size() - 1);
    }

    void addOperator(const Node& node) {
        const auto row = std::ranges::find(operatorRows(), node.op, &OperatorRow::op);
        ensure(row != operatorRows().end(), "a TFLite graph has only TFLite's ops");
        if (std::ranges::count(m_kinds, &*row) == 0) m_kinds.push_back(&*row);

        std::vector<int32_t> inputs;
        for (const Value input : node.inputs) inputs.push_back(input ? m_tensorOf[input.node] : -1);
        for (size_t i = 0; i < row->listOperands.size(); ++i) {
            const std::string_view attr = row->listOperands[i];
            Tensor list = Tensor::ofInts(DType::I32, node.attrs.ints(attr));
            if (attr == "paddings") list = list.reshaped({list.count() / 2, 2});
            inputs.insert(inputs.begin() + row->firstList + static_cast<ptrdiff_t>(i),
                          addTensor(fmt::format("{}:{}", node.name, attr), list.type(), list));
        }
        const std::vector outputs{m_tensorOf[node.id]};
        const Offset<Options> options(row->optionsType ? writeFields(m_builder, row->options, node.attrs) : 0);
        const auto kind = static_cast<uint32_t>(std::ranges::find(m_kinds, &*row) - m_kinds.begin());
        m_operators.push_back(CreateOperatorEntryDirect(m_builder, kind, &inputs, &outputs, row->optionsType, options));
    }

    const Graph& m_graph;
    flatbuffers::FlatBufferBuilder m_builder;
    std::vector<int32_t> m_tensorOf;
    /// Holds the bytes that the keys of `m_bufferOf` point to.
    Tensors m_written;
    std::map<std::string_view, uint32_t> m_bufferOf;
    std::vector<const OperatorRow*> m_kinds;
    std::vector<Offset<Buffer>> m_buffers;
    std::vector<Offset<TensorEntry>> m_tensors;
    std::vector<Offset<OperatorEntry>> m_operators;
};

} // namespace

Bytes writeTflite(const Graph& graph) { return Writer(graph).write(); }

} // namespace dg
