#include "engine/program/memory_use.h"

#include <algorithm>
#include <numeric>

namespace dg {
namespace {

using Blocks = std::vector<MemoryBlock>;
using Order = std::vector<int>;
using Neighbours = std::vector<std::vector<int>>;

/// Each try moves the block that ended highest to the front of the order.
constexpr int kMostTries = 32;

template <class Key> Order orderBy(const Blocks& blocks, Key key) {
    Order order(blocks.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int block) { return key(blocks[block]); });
    return order;
}

Neighbours neighboursOf(const Blocks& blocks) {
    Neighbours neighbours(blocks.size());
    Order live;
    for (const int block : orderBy(blocks, [](const MemoryBlock& each) { return each.first; })) {
        std::erase_if(live, [&](int other) { return blocks[other].last < blocks[block].first; });
        neighbours[block] = live;
        for (const int other : live) neighbours[other].push_back(block);
        live.push_back(block);
    }
    return neighbours;
}

/// Where each block ends, when each in turn takes the lowest gap that holds it.
Ints lowestFit(const Blocks& blocks, const Neighbours& neighbours, const Order& order) {
    Ints ends(blocks.size(), -1);
    std::vector<std::pair<int64_t, int64_t>> taken;
    for (const int block : order) {
        taken.clear();
        for (const int other : neighbours[block])
            if (ends[other] >= 0) taken.emplace_back(ends[other] - aligned(blocks[other].size), ends[other]);
        std::ranges::sort(taken);
        int64_t offset = 0;
        for (const auto& [begin, end] : taken)
            if (begin < offset + aligned(blocks[block].size)) offset = std::max(offset, end);
        ends[block] = offset + aligned(blocks[block].size);
    }
    return ends;
}

int64_t peakOf(const Blocks& blocks) {
    std::vector<std::pair<int, int64_t>> changes;
    for (const MemoryBlock& block : blocks)
        changes.insert(changes.end(), {{block.first, aligned(block.size)}, {block.last + 1, -aligned(block.size)}});
    std::ranges::sort(changes);
    int64_t live = 0, peak = 0;
    for (const auto& change : changes) peak = std::max(peak, live += change.second);
    return peak;
}

} // namespace

int64_t MemoryUse::peakLiveBytes() const { return peakOf(blocks); }

int64_t placeBlocks(Blocks& blocks) {
    if (blocks.empty()) return 0;
    const Neighbours neighbours = neighboursOf(blocks);
    const int64_t least = peakOf(blocks);
    int64_t best = INT64_MAX;
    Order order = orderBy(blocks, [](const MemoryBlock& block) { return -block.size; });
    for (int tries = 0; tries < kMostTries && best > least; ++tries) {
        const Ints ends = lowestFit(blocks, neighbours, order);
        const auto highest = std::ranges::max_element(order, {}, [&](int block) { return ends[block]; });
        if (ends[*highest] < best) {
            best = ends[*highest];
            for (size_t i = 0; i < blocks.size(); ++i) blocks[i].offset = ends[i] - aligned(blocks[i].size);
        }
        std::rotate(order.begin(), highest, highest + 1);
    }
    return best;
}

} // namespace dg
