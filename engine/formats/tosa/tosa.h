#pragma once

#include "engine/ir/graph.h"
#include "engine/support/files.h"

// Reads and writes TOSA files.
namespace dg {

/// TOSA 1.0.0. Tensors are named after their nodes. Equal graphs give equal bytes.
Bytes writeTosa(const Graph& graph);
/// With the int4 extension, for each convolution of int8 codes whose weights are all from -7 to 7.
Bytes writeTosaWithInt4(const Graph& graph);
/// Verifies the flatbuffer first. Nodes are named after their tensors.
Graph readTosa(ByteView bytes);
/// The name of each operator's first result, in the file's order, by which Vela counts.
std::vector<std::string> tosaResultNames(ByteView bytes);

} // namespace dg
