#pragma once

#include "engine/frontends/model.h"
#include "engine/program/method.h"

// ExecuTorch's programs.

namespace dg::pte {

/// A program graph as calls of portable kernels and delegates, with its memory planned.
struct Plan {
    /// Its delegates are still empty.
    Method method;
    MemoryUse memory;
    /// Why it cannot be written, for each op that stands in the way.
    std::vector<std::string> obstacles;
};
Plan planOf(const Graph& program, const Signature& signature = {});

Bytes write(const Method& method);

/// Verifies the file first. An empty name stands for "forward", or else the first method. Also gives the names of all.
std::pair<Method, std::vector<std::string>> readMethod(ByteView file, const std::string& name);
Model read(ByteView file, const std::string& method);

} // namespace dg::pte
