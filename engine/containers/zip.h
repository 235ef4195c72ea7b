#pragma once

#include "engine/support/byte_stream.h"

#include <memory>
#include <mutex>
#include <string>

struct zip;

// Zip archives, which .pt2, .pt and .npz files are.
namespace dg {

bool looksLikeZip(ByteView head);

/// Members are read on demand, from any thread, and checked by CRC.
class ZipReader {
public:
    explicit ZipReader(const Path& path);
    explicit ZipReader(Bytes bytes);

    const std::vector<std::string>& names() const { return m_names; }
    /// The first member with this name, in any folder; or an empty string.
    std::string find(std::string_view tail) const;
    bool contains(const std::string& name) const;
    int64_t sizeOf(const std::string& name) const;
    Bytes read(const std::string& name) const { return stream(name)(sizeOf(name)); }
    /// It must not outlive the reader.
    ByteStream stream(const std::string& name) const;

private:
    void list(zip* archive, int64_t storedBytes);

    Bytes m_bytes;
    int64_t m_storedBytes = 0;
    std::unique_ptr<zip, void (*)(zip*)> m_archive;
    std::vector<std::string> m_names;
    mutable std::mutex m_mutex;
};
using ZipPtr = std::shared_ptr<const ZipReader>;

/// Keeps the archive open.
ByteStream streamOf(const ZipPtr& archive, const std::string& member);

struct ZipMember {
    std::string name;
    Bytes bytes;
};
/// Equal members give equal bytes.
Bytes writeZip(const std::vector<ZipMember>& members);
/// The same for files, under their own names. They are never in memory whole.
void zipFiles(const std::vector<Path>& members, const Path& archive);

} // namespace dg
