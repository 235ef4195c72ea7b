#pragma once

#include "engine/ir/graph.h"
#include "engine/support/files.h"

// Reads and writes TFLite files.
namespace dg {

/// Tensors are named after their nodes. Equal graphs give equal bytes.
Bytes writeTflite(const Graph& graph);
/// Verifies the flatbuffer first. Nodes are named after their tensors.
Graph readTflite(ByteView bytes);
/// The name of the node for each operator, in the file's order, by which Vela counts.
std::vector<std::string> tfliteResultNames(ByteView bytes);

} // namespace dg
