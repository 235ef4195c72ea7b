#include "engine/report/memory_tables.h"

#include "engine/support/text.h"

#include <algorithm>

namespace dg {

std::string headlineOf(const MemoryUse& memory) {
    std::string text = fmt::format("Arena {} · at most {} live · CPU constants {}", byteSize(memory.arenaBytes),
                                   byteSize(memory.peakLiveBytes()), byteSize(memory.constantBytes));
    if (!memory.npu) return text;
    text += " · scratch " + byteSize(memory.npu->scratchBytes);
    if (memory.npu->fastScratchBytes > 0) text += " · fast scratch " + byteSize(memory.npu->fastScratchBytes);
    if (memory.sramWeightBytes() > 0) text += " · weights in SRAM " + byteSize(memory.sramWeightBytes());
    return text;
}

std::string kernelListOf(const MemoryUse& memory) { return join(memory.kernels, ","); }

Table boundaryTable(const State& program, const DimOrders& orders) {
    const Graph& graph = *program.graph;
    const Uses uses(graph);
    Table table{{"Tensor", "Type", "Layout", "Scale", "Zero point", ""}};
    const auto add = [&](const std::string& name, const Type& type, QuantPtr quant, const Node* conversion,
                         const Ints& order) {
        const bool converts = !quant && conversion && isQdq(*conversion);
        if (converts) quant = conversion->attrs.quant();
        if (!quant) quant = type.quant;
        const char* layout = order.empty() ? "row-major" : "channels-last";
        std::string note;
        if (converts)
            note = fmt::format("the program converts it {} {}", conversion->op->has(Quantizes) ? "to" : "from",
                               toString(quant->dtype));
        table.rows.push_back({name, typeLabel(type), layout, quant ? fmt::format("{}", quant->scale()) : "",
                              quant ? std::to_string(quant->zeroPoint()) : "", note});
    };
    const auto at = [](const std::vector<QuantPtr>& quants, size_t i) {
        return i < quants.size() ? quants[i] : nullptr;
    };
    for (size_t i = 0; i < graph.inputs.size(); ++i) {
        const Node& input = graph.node(graph.inputs[i]);
        add(input.name, input.type(), at(program.boundary.inputs, i), uses.onlyUser(input.output()), orders.ofInput(i));
    }
    for (size_t i = 0; i < graph.outputs.size(); ++i)
        add(fmt::format("output_{}", i), graph.type(graph.outputs[i]), at(program.boundary.outputs, i),
            &graph.producer(graph.outputs[i]), orders.ofOutput(i));
    return table;
}

Table blockTable(const MemoryUse& memory, size_t most) {
    std::vector<MemoryBlock> blocks = memory.blocks;
    std::ranges::stable_sort(blocks, std::greater(), &MemoryBlock::size);
    Table table{{"Tensor", "Size", "Offset", "Steps"}};
    for (const MemoryBlock& block : std::span(blocks).first(std::min(most, blocks.size())))
        table.rows.push_back({block.name, byteSize(block.size), std::to_string(block.offset),
                              fmt::format("{} to {}", block.first, block.last)});
    return table;
}

} // namespace dg
