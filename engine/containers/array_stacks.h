#pragma once

#include "engine/containers/npy.h"

#include <fstream>

// An .npz of arrays that grow along a new first axis. They wait on the disk, so a long sequence takes no memory.
namespace dg {

class ArrayStacks {
public:
    /// Each call gives the same names and types.
    void add(const NamedTensors& arrays);
    void write(FileTransaction& files, const Path& path);

private:
    struct Stack {
        Path file;
        Type each;
        std::ofstream stream;
    };

    TemporaryFolder m_folder;
    std::vector<Stack> m_stacks;
    int64_t m_count = 0;
};

} // namespace dg
