#pragma once

#include "engine/ir/tensor.h"
#include "engine/support/byte_stream.h"

// An array that is read from its file piece by piece.
namespace dg {

/// An array in a file, which need never be in memory as a whole.
struct StoredArray {
    /// Empty when the file gives none.
    std::string name;
    Type type;
    /// Its elements from the start, row-major and little-endian.
    std::function<ByteStream()> open;

    Tensor read() const { return {type, open()(type.byteCount())}; }
};
using StoredArrays = std::vector<StoredArray>;

} // namespace dg
