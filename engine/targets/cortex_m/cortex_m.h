#pragma once

#include "engine/kernels/window.h"
#include "engine/targets/target.h"

// ExecuTorch's Cortex-M kernels: the whole of a target with no NPU, or what runs beside an Ethos-U.
namespace dg::cortex_m {

std::vector<Target> targets();
/// Has what stays on the CPU run in these kernels, on the flow's core.
void addKernels(Flow& flow);

QuantScheme quantScheme();
/// Why no kernel could run an op of these shapes and settings, however it is quantized. Nothing if one could.
Check formRefusal(const Graph& graph, const Node& op);

/// An op with a DQ before each float operand, and a Q after it or after its activation.
struct QuantizedOp {
    const Node* op;
    /// May be null.
    const Node* activation;
    const Node* quantize;
};
/// The op that this Q ends, or why no kernel runs it.
tl::expected<QuantizedOp, Finding> kernelOpBefore(const Graph& graph, const Uses& uses, const Node& quantize);
Check whyNoKernel(const OpView& op);

/// Whether it only moves or picks values, and so runs on codes as it is.
bool runsOnCodes(const Node& op);
/// For an average of any kind.
std::optional<kernels::Window> averagingWindow(const Graph& graph, const Node& op);

Pass useKernels(const CpuCore& core);

} // namespace dg::cortex_m
