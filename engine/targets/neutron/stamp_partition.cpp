#include "engine/ir/text_form.h"
#include "engine/support/files.h"
#include "engine/targets/neutron/neutron.h"

namespace dg::neutron {
namespace {

/// Of every operator, weight and scale.
size_t digestOf(const Graph& partition) {
    size_t digest = 0;
    const auto add = [&](std::string_view bytes) { digest = digest * 31 + std::hash<std::string_view>()(bytes); };
    for (const Node& node : partition.nodes) {
        add(node.opName());
        for (const Value operand : node.inputs) add(std::to_string(operand.node));
        for (const Attr& attr : node.attrs) {
            const auto* tensor = std::get_if<Tensor>(&attr.value);
            add(tensor ? asText(tensor->bytes()) : std::string_view(toText(attr.value, TextStyle::Complete)));
        }
        for (const Type& type : node.outputs)
            if (type.quant)
                add(asText({reinterpret_cast<const uint8_t*>(type.quant->scales.data()),
                            type.quant->scales.size() * sizeof(float)}));
    }
    return digest;
}

GraphPtr stamp(const GraphPtr& partition, PassContext& context) {
    if (partition->inputs.empty()) return partition;
    Graph stamped = *partition;
    stamped.nodes[stamped.inputs.front()].name += fmt::format("@{:08x}", static_cast<uint32_t>(digestOf(*partition)));
    ++context.log.rewrites;
    return share(std::move(stamped));
}

} // namespace

Pass stampPartition() {
    return required({"stamp-partition",
                     "Adds a digest of the partition to the name of its first input. NXP's converter keeps that name, "
                     "so a file that was converted from other weights is found out.",
                     stamp});
}

} // namespace dg::neutron
