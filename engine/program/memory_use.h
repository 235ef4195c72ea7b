#pragma once

#include "engine/ir/graph.h"
#include "engine/ir/signature.h"
#include "engine/support/rounding.h"

#include <algorithm>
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

/// What delegates need beside the arena.
struct NpuMemory {
    int64_t scratchBytes = 0;
    /// A cache in SRAM, where the scratch is in DRAM.
    int64_t fastScratchBytes = 0;
    /// Weights and commands, where those are in SRAM. The rest of the program's constants are then there too.
    int64_t weightBytes = 0;

    /// Partitions take turns with the scratch, but each keeps its weights.
    void include(const NpuMemory& partition) {
        scratchBytes = std::max(scratchBytes, partition.scratchBytes);
        fastScratchBytes = std::max(fastScratchBytes, partition.fastScratchBytes);
        weightBytes += partition.weightBytes;
    }
};

struct MemoryUse {
    static constexpr int64_t kAlignment = 16;

    /// The most that is needed at one time, which no arena can be smaller than.
    int64_t peakLiveBytes() const;
    /// All the weights, the CPU's too, where the memory mode puts them in SRAM.
    int64_t sramWeightBytes() const { return npu && npu->weightBytes > 0 ? npu->weightBytes + constantBytes : 0; }
    /// What a budget bounds, as far as it is known.
    int64_t neededBytes() const {
        return arenaBytes + (npu ? npu->scratchBytes + npu->fastScratchBytes : 0) + sramWeightBytes();
    }

    std::vector<MemoryBlock> blocks;
    int steps = 0;
    int64_t arenaBytes = 0;
    /// Those of the CPU's ops.
    int64_t constantBytes = 0;
    /// Absent while it is not known.
    std::optional<NpuMemory> npu;
    /// Sorted.
    std::vector<std::string> kernels;
    DimOrders dimOrders;
};

inline int64_t aligned(int64_t size, int64_t alignment = MemoryUse::kAlignment) { return roundUp(size, alignment); }

/// Gives each block an offset, such that no two that are needed together overlap. Returns the arena's size.
int64_t placeBlocks(std::vector<MemoryBlock>& blocks);

} // namespace dg
