#pragma once

#include "engine/formats/pte/payloads.h"
#include "engine/frontends/model.h"
#include "engine/program/method.h"

// ExecuTorch's programs.

namespace dg::pte {

Bytes write(const Method& method);

/// Verifies the file first. An empty name stands for "forward", or else the first method. Also gives the names of all.
std::pair<Method, std::vector<std::string>> readMethod(ByteView file, const std::string& name);
Model read(ByteView file, const std::string& method);

} // namespace dg::pte
