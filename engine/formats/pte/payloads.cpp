#include "engine/formats/pte/payloads.h"
#include "engine/containers/npy.h"
#include "engine/containers/wire_bytes.h"
#include "engine/containers/zip.h"
#include "engine/formats/tflite/tflite.h"
#include "engine/ir/op.h"
#include "engine/support/rounding.h"
#include "engine/support/text.h"

#include <algorithm>

namespace dg {
namespace {

constexpr size_t kAlignment = 16;

Types typesOf(const Graph& graph, bool inputs) {
    Types types;
    if (inputs)
        std::ranges::transform(graph.inputs, std::back_inserter(types),
                               [&](NodeId id) { return graph.node(id).type(); });
    else
        std::ranges::transform(graph.outputs, std::back_inserter(types),
                               [&](Value value) { return graph.type(value); });
    return types;
}

std::string sizeText(uint64_t bytes) { return byteSize(static_cast<int64_t>(std::min<uint64_t>(bytes, INT64_MAX))); }

// Ethos-U: named blocks, each a header of 32 bytes and then its data.

constexpr size_t kBlockNameBytes = 16, kBlockHeaderBytes = 32, kVelaRank = 6,
                 kEndBytes = (kVelaRank + 3) * sizeof(int32_t);

/// By name, because the archive also holds pickles.
Tensor velaArray(const ZipReader& archive, const std::string& name) {
    return within(name, [&] { return readNpy(archive.read(name + ".npy")); });
}

int64_t velaNumber(const ZipReader& archive, const std::string& name) {
    const Ints values = velaArray(archive, name).ints();
    if (values.empty() || values[0] < 0 || values[0] > UINT32_MAX) reject("Vela gives no usable {}", name);
    return values[0];
}

void appendBlock(Bytes& stream, std::string_view name, ByteView data) {
    const size_t start = stream.size();
    append(stream, asBytes(name));
    stream.resize(start + kBlockNameBytes);
    appendNumber<uint32_t>(stream, data.size());
    stream.resize(start + kBlockHeaderBytes);
    append(stream, data);
    padTo(stream, kAlignment);
}

Bytes velaEnds(const ZipReader& archive, const std::string& side, const Types& expected) {
    const auto column = [&](const char* name) { return velaArray(archive, side + name).ints(); };
    const Ints shapes = column("_shape"), widths = column("_elem_size"), offsets = column("_offset"),
               regions = column("_region");
    if (shapes.size() != expected.size() * kVelaRank || widths.size() != expected.size() ||
        offsets.size() != expected.size() || regions.size() != expected.size())
        reject("Vela gives {}, but the partition has {}", counted(widths.size(), side), expected.size());
    Bytes table;
    appendNumber<int32_t>(table, static_cast<int32_t>(expected.size()));
    for (size_t i = 0; i < expected.size(); ++i) {
        Ints row(shapes.begin() + static_cast<ptrdiff_t>(i * kVelaRank),
                 shapes.begin() + static_cast<ptrdiff_t>((i + 1) * kVelaRank));
        // Vela may regroup the axes of a tensor, and the runtime compares only the number of elements.
        if (elementCount(row) != expected[i].count() || widths[i] != sizeOf(expected[i].dtype))
            reject("Vela's {} {} is {} of {}, but the partition's is {}", side, i, shapeLabel(row),
                   counted(widths[i], "byte"), typeLabel(expected[i]));
        row.insert(row.end(), {widths[i], offsets[i], regions[i]});
        for (const int64_t number : row) {
            if (number < INT32_MIN || number > INT32_MAX) reject("Vela's {} {} lies beyond 2 GB", side, i);
            appendNumber<int32_t>(table, static_cast<int32_t>(number));
        }
    }
    return table;
}

std::string endsText(ByteView table) {
    std::vector<std::string> ends;
    for (size_t i = 0; i < numberAt<uint32_t>(table, 0); ++i) {
        Ints row;
        for (size_t k = 0; k < kVelaRank + 3; ++k) row.push_back(numberAt<int32_t>(table, 4 + i * kEndBytes + 4 * k));
        ends.push_back(fmt::format("{} of {} B, in region {} at {}", shapeLabel({row.begin(), row.begin() + kVelaRank}),
                                   row[kVelaRank], row[kVelaRank + 2], row[kVelaRank + 1]));
    }
    return join(ends, "; ");
}

PayloadHeader ethosHeader(ByteView stream) {
    if (!asText(stream).starts_with("vela_bin_stream")) reject("it does not start as a stream from Vela does");
    PayloadHeader header;
    for (uint64_t at = 0; at < stream.size();) {
        const std::string_view padded = asText(partOf(stream, at, kBlockNameBytes)),
                               name = padded.substr(0, padded.find('\0'));
        const ByteView data = partOf(stream, at + kBlockHeaderBytes, numberAt<uint32_t>(stream, at + kBlockNameBytes));
        const bool external = numberAt<uint8_t>(stream, at + kBlockNameBytes + 4) != 0;
        if (name == "cmd_data" || name == "weight_data")
            header.facts.emplace_back(name == "cmd_data" ? "commands" : "weights",
                                      external ? "stored apart" : sizeText(data.size()));
        if (name == "scratch_size")
            header.facts.emplace_back("scratch", byteSize(header.scratchBytes.emplace(numberAt<uint32_t>(data, 0))));
        if (name == "inputs" || name == "outputs") header.facts.emplace_back(name, endsText(data));
        if (name == "inputs") header.inputs = numberAt<uint32_t>(data, 0);
        at += kBlockHeaderBytes + roundUp(std::ssize(data), kAlignment);
    }
    return header;
}

// Neutron: a header of single bytes, and then the microcode, the weights and the kernels.

constexpr size_t kBlobs = 3;

void expectSameEnds(const Graph& converted, const Graph& partition) {
    const auto text = [](const Type& type) {
        return type.quant ? shapeLabel(type.shape) + " " + quantLabel(*type.quant) : typeLabel(type);
    };
    for (const bool inputs : {true, false})
        if (typesOf(converted, inputs) != typesOf(partition, inputs))
            reject("it {} {}, but the partition {} {}. Convert the partition's present file",
                   inputs ? "takes" : "gives", join(typesOf(converted, inputs), ", ", text), inputs ? "takes" : "gives",
                   join(typesOf(partition, inputs), ", ", text));
    for (size_t i = 0; i < partition.inputs.size(); ++i)
        if (const std::string &found = converted.node(converted.inputs[i]).name,
            &wanted = partition.node(partition.inputs[i]).name;
            found != wanted)
            reject("it was converted from another export: its input {} is '{}', but the partition's is '{}'. Convert "
                   "the partition's present file",
                   i, found, wanted);
}

const Node& neutronNodeOf(const Graph& converted) {
    std::vector<const Node*> ops;
    for (const Node& node : converted.nodes)
        if (isCompute(node)) ops.push_back(&node);
    if (ops.size() != 1 || ops[0]->shortOpName() != "NeutronGraph")
        reject("it must hold one NeutronGraph and nothing else, but holds {}. Convert it with NXP's tool, and pin to "
               "the CPU whatever that leaves",
               join(std::span(ops).first(std::min<size_t>(ops.size(), 8)), ", ",
                    [](const Node* op) { return op->shortOpName(); }));
    return *ops[0];
}

PayloadHeader neutronHeader(ByteView payload) {
    const size_t inputs = numberAt<uint8_t>(payload, 0), outputs = numberAt<uint8_t>(payload, 1),
                 size = 4 + 2 * (inputs + outputs);
    const auto formats = [&](size_t first, size_t count) {
        return join(partOf(payload, first, count), ", ",
                    [](uint8_t last) { return last != 0 ? "channels-last" : "as it is"; });
    };
    PayloadHeader header{{{"inputs", formats(3, inputs)},
                          {"outputs", formats(3 + inputs, outputs)},
                          {"version", std::to_string(numberAt<uint8_t>(payload, size - 1))}},
                         numberAt<uint8_t>(payload, 2)};
    const auto word = [&](size_t index) {
        return numberAt<uint32_t>(payload, roundUp(static_cast<int64_t>(size), kAlignment) + 4 * index);
    };
    if (word(0) != 0x64434D6E) reject("its microcode does not start as Neutron's does");
    header.facts.insert(header.facts.end(), {{"microcode", sizeText(word(6))},
                                             {"weights", sizeText(word(7))},
                                             {"scratch", byteSize(header.scratchBytes.emplace(word(9)))}});
    return header;
}

// Others

PayloadHeader vgfHeader(ByteView file) {
    if (!asText(file).starts_with("VGF1")) reject("it does not start as a VGF file does");
    PayloadHeader header{
        {{"version", join(partOf(file, 8, 3), ".", [](uint8_t part) { return std::to_string(part); })}}};
    size_t at = 24;
    for (const char* section : {"modules", "sequence", "resources", "constants"}) {
        header.facts.emplace_back(section, sizeText(numberAt<uint64_t>(file, at)));
        at += 16;
    }
    return header;
}

PayloadHeader xnnpackHeader(ByteView payload) {
    if (asText(partOf(payload, 4, 4)) != "XH00") return {};
    return {{{"graph", sizeText(numberAt<uint32_t>(payload, 14))},
             {"inline constants", sizeText(numberAt<uint64_t>(payload, 22))}}};
}

} // namespace

NpuMemory velaMemory(ByteView velaOutput) {
    const ZipReader archive(Bytes(velaOutput.begin(), velaOutput.end()));
    const bool hasOwnCache = velaNumber(archive, "scratch_fast_region") != velaNumber(archive, "scratch_region");
    return {.scratchBytes = velaNumber(archive, "scratch_shape"),
            .fastScratchBytes = hasOwnCache ? velaNumber(archive, "scratch_fast_shape") : 0,
            .weightBytes = velaArray(archive, "weight_data").count() + velaArray(archive, "cmd_data").count()};
}

Bytes ethosPayload(const Graph& partition, ByteView velaOutput) {
    const ZipReader archive(Bytes(velaOutput.begin(), velaOutput.end()));
    Bytes stream, scratch;
    appendNumber<uint32_t>(scratch, velaNumber(archive, "scratch_shape"));
    appendBlock(stream, "vela_bin_stream", {});
    for (const char* name : {"cmd_data", "weight_data"}) appendBlock(stream, name, velaArray(archive, name).bytes());
    appendBlock(stream, "scratch_size", scratch);
    appendBlock(stream, "inputs", velaEnds(archive, "input", typesOf(partition, /*inputs=*/true)));
    appendBlock(stream, "outputs", velaEnds(archive, "output", typesOf(partition, /*inputs=*/false)));
    appendBlock(stream, "vela_end_stream", {});
    return stream;
}

int64_t neutronScratchBytes(ByteView convertedTflite) {
    const Graph converted = readTflite(convertedTflite);
    return neutronNodeOf(converted).outputs.at(converted.outputs.size()).byteCount();
}

Bytes neutronPayload(const Graph& partition, ByteView convertedTflite) {
    const Graph converted = readTflite(convertedTflite);
    const Node& node = neutronNodeOf(converted);
    expectSameEnds(converted, partition);
    // After its results the node has a scratch tensor, and from version 1 on two more.
    const size_t outputs = converted.outputs.size(),
                 spare = node.outputs.size() - std::min(outputs, node.outputs.size());
    if (node.inputs.size() < kBlobs || (spare != 1 && spare != 3))
        reject("its NeutronGraph does not have the operands and results that are expected");
    const size_t inputs = node.inputs.size() - kBlobs;
    if (std::max({inputs, outputs, converted.inputs.size()}) > UINT8_MAX)
        reject("a payload holds at most 255 inputs and 255 outputs");

    Bytes payload{static_cast<uint8_t>(inputs), static_cast<uint8_t>(outputs),
                  static_cast<uint8_t>(converted.inputs.size())};
    // No tensor is marked channels-last: where one is, the program has transposed it already.
    payload.resize(payload.size() + inputs + outputs);
    const auto appendPosition = [&](const auto& list, const auto& item) {
        if (std::ranges::count(list, item) != 1)
            reject("its NeutronGraph does not take and give the file's own inputs and outputs");
        payload.push_back(std::ranges::find(list, item) - list.begin());
    };
    for (const Value input : std::span(node.inputs).first(inputs)) appendPosition(converted.inputs, input.node);
    for (size_t i = 0; i < outputs; ++i) appendPosition(converted.outputs, node.output(static_cast<int32_t>(i)));
    payload.push_back(spare == 3 ? 1 : 0);
    for (const Value blob : std::span(node.inputs).last(kBlobs)) {
        if (!blob || !converted.producer(blob).is(kConstant))
            reject("its microcode, weights and kernels must be constants");
        padTo(payload, kAlignment);
        append(payload, converted.producer(blob).attrs.tensor("value").bytes());
    }
    padTo(payload, kAlignment);
    return payload;
}

PayloadHeader headerOf(const Delegate& delegate) {
    if (delegate.backend.id == kEthosBackend) return ethosHeader(delegate.payload);
    if (delegate.backend.id == kNeutronBackend) return neutronHeader(delegate.payload);
    if (delegate.backend.id == kVgfBackend) return vgfHeader(delegate.payload);
    return delegate.backend.id == "XnnpackBackend" ? xnnpackHeader(delegate.payload) : PayloadHeader();
}

} // namespace dg
