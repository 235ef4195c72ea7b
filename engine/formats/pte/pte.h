#pragma once

#include "engine/formats/pte/payloads.h"
#include "engine/frontends/model.h"
#include "engine/program/method.h"

// ExecuTorch's programs.

namespace dg::pte {

Bytes write(std::span<const Method> methods);

/// Verifies the file first. An empty name stands for "forward", or else the first method. Also gives the names of all.
std::pair<Method, std::vector<std::string>> readMethod(ByteView file, const std::string& name);

/// By their names.
using ExternalData = std::map<std::string, Tensor>;
/// `external` is called only for a program that keeps tensors in other files.
Model read(ByteView file, const std::string& method, const std::function<ExternalData()>& external = nullptr);

/// The .pte in a .bpte.
Bytes programInBundle(ByteView bundle);
/// A .ptd, and the same as a graph that returns each tensor.
ExternalData readExternalData(ByteView file);
Graph readDataFile(ByteView file);
/// From the .ptd with the program's name, or else from all in its folder. Rejects files that disagree.
ExternalData externalDataBeside(const Path& program);

} // namespace dg::pte
