#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

// Reading files, and writing them atomically.
namespace dg {

using Bytes = std::vector<uint8_t>;
using ByteView = std::span<const uint8_t>;
using Path = std::filesystem::path;

inline std::string_view asText(ByteView bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }
inline ByteView asBytes(std::string_view text) { return {reinterpret_cast<const uint8_t*>(text.data()), text.size()}; }

/// Reads a file, or its first `limit` bytes. The caller names the file in errors.
Bytes readFile(const Path& path, size_t limit = std::numeric_limits<size_t>::max());

class Leftover;

/// Replaces a set of files together: nothing that exists is touched until every new file is written.
class FileTransaction {
public:
    FileTransaction() = default;
    FileTransaction(const FileTransaction&) = delete;
    FileTransaction& operator=(const FileTransaction&) = delete;
    ~FileTransaction();

    void write(const Path& path, ByteView bytes);
    /// A piece at a time, however large it is.
    void copy(const Path& path, const Path& source);
    void commit();

private:
    /// `fill` writes the bytes, and says whether it could.
    void stage(const Path& path, const std::function<bool(std::FILE*)>& fill);

    struct Staged {
        Path temporary, destination;
        std::shared_ptr<Leftover> leftover;
    };
    std::vector<Staged> m_staged;
};

void writeFile(const Path& path, ByteView bytes);

/// A new private folder, removed with its contents.
class TemporaryFolder {
public:
    TemporaryFolder();
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;
    ~TemporaryFolder();

    const Path& path() const { return m_path; }

private:
    Path m_path;
    std::shared_ptr<Leftover> m_leftover;
};

} // namespace dg
