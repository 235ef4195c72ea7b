#include "engine/program/kernel_choice.h"

#include "engine/kernels/movement.h"
#include "engine/ops/edge/edge.h"

#include <algorithm>

namespace dg::pte {
namespace {

Attrs quantArguments(const Node& node) {
    const Quant& quant = *node.attrs.quant();
    Attrs attrs = node.attrs.with("quant_min", quant.min).with("quant_max", quant.max).with("dtype", quant.dtype);
    if (!quant.perChannel()) return attrs.with("scale", double{quant.scale()}).with("zero_point", quant.zeroPoint());
    return attrs
        .with("scales",
              Tensor::of({DType::F64, {std::ssize(quant.scales)}}, {quant.scales.begin(), quant.scales.end()}))
        .with("zero_points", Tensor::ofInts(DType::I64, quant.zeroPoints))
        .with("axis", quant.axis);
}

const Kernel* conversionKernel(const Graph& graph, const Node& node, KernelSet kernels) {
    if (kernels != KernelSet::Portable && hasCortexMKernel(node, graph.type(node.input(0))))
        return kernelNamed(fmt::format("cortex_m::{}.out", node.shortOpName()));
    return kernelFor(node.opName());
}

/// For an edge op on codes. Null if CMSIS-NN has no kernel for it.
const Kernel* kernelOnCodes(const Graph& graph, const Node& node) {
    const auto isAlike = [&](Value operand) { return graph.type(operand) == node.type(); };
    if (node.type().dtype != DType::I8 || node.type().rank() == 0 || node.type().rank() > 4) return nullptr;
    if (node.is(edge::kPermute)) return kernelNamed("cortex_m::transpose.out");
    if ((!node.is(edge::kMinimum) && !node.is(edge::kMaximum)) || !std::ranges::all_of(node.inputs, isAlike))
        return nullptr;
    return kernelNamed(fmt::format("cortex_m::{}.out", node.shortOpName()));
}

} // namespace

/// Most ops have a kernel of their own name.
KernelUse useFor(const Graph& graph, const Node& node, KernelSet kernels) {
    const std::string_view op = node.shortOpName();
    if (node.is(kOpaque)) reject("Delegraph does not know its arguments");
    if (node.is(edge::kCond)) reject("Delegraph does not write control flow");
    if (isQdq(node)) return {conversionKernel(graph, node, kernels), quantArguments(node)};
    if (const Kernel* own = kernels == KernelSet::CortexM ? kernelOnCodes(graph, node) : nullptr) {
        if (!node.is(edge::kPermute)) return {own, node.attrs};
        return {own, {{"dims", kernels::checkedOrder(node.attrs.ints("dims"), node.type().rank())}}};
    }
    if (op == "any") return {kernelFor("aten.any.dims"), node.attrs};
    if (op == "prod" && !node.attrs.has("dim")) return {kernelFor("aten.prod.default"), node.attrs};
    if (op == "grid_sampler" && graph.type(node.input(0)).rank() == 4)
        return {kernelFor("aten.grid_sampler_2d.default"), node.attrs};
    if (!node.is(edge::kBorderPad)) return {kernelFor(node.opName()), node.attrs};
    const std::string& mode = node.attrs.text("mode");
    const Ints pad = node.attrs.ints("pad");
    const char* kind = mode == "reflect" ? "reflection" : (mode == "replicate" ? "replication" : "circular");
    return {kernelFor(fmt::format("aten.{}_pad{}d.default", kind, pad.size() / 2)), {{"padding", pad}}};
}

bool hasCortexMKernel(const Node& node, const Type& operand) {
    if (!node.is(edge::kQuantize) && !node.is(edge::kDequantize)) return false;
    const DType codes = node.attrs.quant()->dtype, real = node.is(edge::kQuantize) ? operand.dtype : node.type().dtype;
    return real == DType::F32 && (codes == DType::I8 || codes == DType::I16);
}

} // namespace dg::pte
