#pragma once

#include "engine/ir/graph.h"
#include "engine/support/rounding.h"

#include <optional>

// The arena that a program's tensors are placed in.
namespace dg {

/// A part of the arena, for as long as a tensor or a view of it is needed.
struct MemoryBlock {
    std::string name;
    OriginId origin = -1;
    int64_t size = 0;
    /// The first and the last step that need it.
    int first = 0, last = 0;
    int64_t offset = 0;
};

struct MemoryUse {
    static constexpr int64_t kAlignment = 16;

    /// The most that is needed at one time, which no arena can be smaller than.
    int64_t peakLiveBytes() const;

    std::vector<MemoryBlock> blocks;
    int steps = 0;
    int64_t arenaBytes = 0;
    /// Those of the CPU's ops.
    int64_t constantBytes = 0;
    /// The most that a delegate needs beside the arena; absent while that is not known.
    std::optional<int64_t> scratchBytes;
    /// Sorted.
    std::vector<std::string> kernels;
};

inline int64_t aligned(int64_t size, int64_t alignment = MemoryUse::kAlignment) { return roundUp(size, alignment); }

/// Gives each block an offset, such that no two that are needed together overlap. Returns the arena's size.
int64_t placeBlocks(std::vector<MemoryBlock>& blocks);

} // namespace dg
