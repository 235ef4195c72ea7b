#pragma once

#include "engine/support/files.h"

#include <string>

// A partition as an ExecuTorch program holds it: the backend to call, and the bytes to give it.
namespace dg {

using KeyValues = std::vector<std::pair<std::string, std::string>>;

namespace pte {

/// Arm's firmware for an Ethos-U links Cortex-M kernels for the Q and DQ of activations.
enum class KernelSet { Portable, CortexM };

} // namespace pte

struct Backend {
    std::string id;
    KeyValues specs = {};
};

struct Delegate {
    Backend backend;
    Bytes payload;
};

} // namespace dg
