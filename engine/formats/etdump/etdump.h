#pragma once

#include "engine/support/files.h"

#include <string>

// The times that ExecuTorch's runtime records while it runs a program.
namespace dg {

struct TimedStep {
    int step = 0;
    bool isDelegate = false;
    /// "add.out"; empty if the dump does not name it.
    std::string kernel;
    /// In the platform's own unit.
    uint64_t ticks = 0;
};

/// The kernel and delegate calls of all runs, in order. Rejects a damaged file, or one that has none.
std::vector<TimedStep> readEtdump(ByteView bytes);

} // namespace dg
