#pragma once

#include "engine/ir/graph.h"
#include "engine/program/delegate.h"
#include "engine/program/portable_kernels.h"

// Which kernel runs a node.
namespace dg::pte {

struct KernelUse {
    /// Null if there is none.
    const Kernel* kernel;
    /// Under the names of the kernel's arguments.
    Attrs attrs;
};

/// Rejects a node that no program could hold.
KernelUse useFor(const Graph& graph, const Node& node, KernelSet kernels);

/// True for a Q or DQ between f32 and one scale's i8 or i16 codes.
bool hasCortexMKernel(const Node& node, const Type& operand);

} // namespace dg::pte
