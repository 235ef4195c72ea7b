#pragma once

#include "engine/support/files.h"

#include <functional>

// Reading a file or a buffer piece by piece.
namespace dg {

/// Gives the next `count` bytes of something, and rejects a read past its end.
using ByteStream = std::function<Bytes(size_t count)>;

/// The caller names the file in errors.
int64_t fileSize(const Path& path);
ByteStream streamOf(const Path& path);
ByteStream streamOf(ByteView copied);

} // namespace dg
