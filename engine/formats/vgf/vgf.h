#pragma once

#include "engine/ir/graph.h"
#include "engine/support/files.h"

// The files of Arm's model converter.
namespace dg {

/// As TOSA operators. Rejects a file that holds anything but one graph, such as a shader.
Graph readVgf(ByteView file);

/// ExecuTorch 1.5 loads formats up to 0.4. Format 0.5 adds a table that binds each constant to an id; a file in which
/// each id is the constant's index, as 0.4 takes it to be, is marked as 0.4. Rejects any other newer file.
Bytes inExecuTorchsVgfFormat(Bytes file);

} // namespace dg
