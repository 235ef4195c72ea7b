#pragma once

#include "engine/ir/graph.h"
#include "engine/program/delegate.h"
#include "engine/program/memory_use.h"
#include "engine/support/files.h"

#include <optional>

// What ExecuTorch's backends are given to run.

namespace dg {

constexpr std::string_view kTosaBackend = "TOSABackend", kEthosBackend = "EthosUBackend", kVgfBackend = "VgfBackend",
                           kNeutronBackend = "NeutronBackend";

/// These two reject a file whose inputs and outputs are not the partition's, in type, size and order.
Bytes ethosPayload(const Graph& partition, ByteView velaOutput);
Bytes neutronPayload(const Graph& partition, ByteView convertedTflite);

/// As if the weights were in SRAM.
NpuMemory velaMemory(ByteView velaOutput);
/// For a file that `neutronPayload` has accepted.
int64_t neutronScratchBytes(ByteView convertedTflite);

struct PayloadHeader {
    KeyValues facts;
    std::optional<size_t> inputs = std::nullopt;
    std::optional<int64_t> scratchBytes = std::nullopt;
};

/// Empty for a backend that we do not know.
PayloadHeader headerOf(const Delegate& delegate);

} // namespace dg
