#pragma once

#include "engine/ir/graph.h"
#include "engine/support/files.h"

#include <functional>

// A SPIR-V module that holds one graph of TOSA instructions.
namespace dg::vgf_wire {

/// `constantData` gives the bytes of a graph constant, by its id.
Graph readGraphModule(std::span<const uint32_t> words, const std::function<ByteView(uint32_t)>& constantData);

} // namespace dg::vgf_wire
