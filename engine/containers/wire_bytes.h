#pragma once

#include "engine/support/error.h"
#include "engine/support/files.h"
#include "engine/support/rounding.h"

#include <cstring>

// Fixed binary layouts. Numbers are little-endian, as on every machine that we build for.

namespace dg {

inline void append(Bytes& bytes, ByteView more) { bytes.insert(bytes.end(), more.begin(), more.end()); }
inline void padTo(Bytes& bytes, int64_t alignment) { bytes.resize(roundUp(std::ssize(bytes), alignment)); }

template <class T> void appendNumber(Bytes& bytes, std::type_identity_t<T> number) {
    bytes.resize(bytes.size() + sizeof(T));
    std::memcpy(&bytes[bytes.size() - sizeof(T)], &number, sizeof(T));
}

/// Rejects a part that is not all there.
inline ByteView partOf(ByteView bytes, uint64_t offset, uint64_t size) {
    if (offset > bytes.size() || size > bytes.size() - offset)
        reject("it is cut short or damaged: {} bytes at {} lie outside its {}", size, offset, bytes.size());
    return bytes.subspan(offset, size);
}

template <class T> T numberAt(ByteView bytes, uint64_t offset) {
    T number;
    std::memcpy(&number, partOf(bytes, offset, sizeof(T)).data(), sizeof(T));
    return number;
}

} // namespace dg
