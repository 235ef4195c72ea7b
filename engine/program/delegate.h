#pragma once

#include "engine/support/files.h"

#include <string>

// A partition as an ExecuTorch program holds it: the backend to call, and the bytes to give it.
namespace dg {

using KeyValues = std::vector<std::pair<std::string, std::string>>;

namespace pte {

/// Arm's firmware for an Ethos-U links the Cortex-M kernels for the Q and DQ of activations, and may link them all.
enum class KernelSet { Portable, CortexMConversions, CortexM };

/// How a program is put into the firmware's terms.
struct PlanSettings {
    KernelSet kernels = KernelSet::Portable;
    /// Whether images are taken and given channels-last, where that spares a transpose.
    bool channelsLastInputs = false, channelsLastOutputs = false;
};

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
