#include "engine/containers/zip.h"

#include "engine/support/error.h"
#include "engine/support/limits.h"
#include "engine/support/text.h"

#include <zip.h>

namespace dg {
namespace {

/// Against zip bombs. Up to `small` bytes may come from any archive.
void checkExpansion(std::string_view what, int64_t bytes, int64_t small, int64_t storedBytes) {
    if (bytes > small && bytes / limits::kExpansion > storedBytes)
        reject(
            "{} expands to {}, more than {} times the archive's {}. If the file is real, save it without compression",
            what, byteSize(bytes), limits::kExpansion, byteSize(storedBytes));
}

} // namespace

bool looksLikeZip(ByteView head) { return asText(head).starts_with("PK"); }

ZipReader::ZipReader(const Path& path) : m_archive(nullptr, zip_discard) {
    list(zip_open(path.c_str(), ZIP_RDONLY, nullptr), fileSize(path));
}

ZipReader::ZipReader(Bytes bytes) : m_bytes(std::move(bytes)), m_archive(nullptr, zip_discard) {
    zip_source_t* source = zip_source_buffer_create(m_bytes.data(), m_bytes.size(), 0, nullptr);
    zip_t* archive = zip_open_from_source(source, ZIP_RDONLY, nullptr);
    if (!archive) zip_source_free(source);
    list(archive, std::ssize(m_bytes));
}

void ZipReader::list(zip* archive, int64_t storedBytes) {
    if (!archive)
        reject("the archive is cut short or damaged: its index, at the end, cannot be read. Copy or download it again");
    m_archive.reset(archive);
    m_storedBytes = storedBytes;
    int64_t total = 0;
    for (zip_int64_t i = 0; i < zip_get_num_entries(archive, 0); ++i) {
        zip_stat_t stat;
        if (zip_stat_index(archive, i, 0, &stat) != 0) continue;
        if (stat.size > limits::kBytes)
            reject("'{}' expands to {} bytes, and the limit is 8 GiB", stat.name, stat.size);
        m_names.emplace_back(stat.name);
        total += static_cast<int64_t>(stat.size);
    }
    checkExpansion("the archive", total, limits::kSmallArchive, storedBytes);
}

std::string ZipReader::find(std::string_view tail) const {
    const std::string inFolder = "/" + std::string(tail);
    for (const std::string& name : m_names)
        if (name == tail || name.ends_with(inFolder)) return name;
    return {};
}

bool ZipReader::contains(const std::string& name) const {
    const std::lock_guard lock(m_mutex);
    return zip_name_locate(m_archive.get(), name.c_str(), 0) >= 0;
}

int64_t ZipReader::sizeOf(const std::string& name) const {
    const std::lock_guard lock(m_mutex);
    zip_stat_t stat;
    if (zip_stat(m_archive.get(), name.c_str(), 0, &stat) != 0)
        reject("'{}' is missing from the archive. Save the file again", name);

    return static_cast<int64_t>(stat.size);
}

ByteStream ZipReader::stream(const std::string& name) const {
    const auto close = [this](zip_file_t* file) {
        const std::lock_guard lock(m_mutex);
        if (file) zip_fclose(file);
    };
    const auto open = [&] {
        const std::lock_guard lock(m_mutex);
        return zip_fopen(m_archive.get(), name.c_str(), 0);
    };
    return [this, name, left = static_cast<size_t>(sizeOf(name)),
            file = std::shared_ptr<zip_file_t>(open(), close)](size_t count) mutable {
        if (count > left) reject("'{}' is cut short", name);
        checkExpansion("'" + name + "'", static_cast<int64_t>(count), limits::kSmallRead, m_storedBytes);
        left -= count;
        Bytes bytes(count);
        const std::lock_guard lock(m_mutex);
        // The read past the end is what checks the CRC.
        char extra = 0;
        if (!file || zip_fread(file.get(), bytes.data(), count) != std::ssize(bytes) ||
            (left == 0 && zip_fread(file.get(), &extra, 1) != 0))
            reject("cannot read '{}' ({}): the file is damaged, or has changed since it was opened. Open it again",
                   name, file ? zip_file_strerror(file.get()) : zip_strerror(m_archive.get()));
        return bytes;
    };
}

ByteStream streamOf(const ZipPtr& archive, const std::string& member) {
    const auto both = std::make_shared<std::pair<ZipPtr, ByteStream>>(archive, archive->stream(member));
    return [both](size_t count) { return both->second(count); };
}

namespace {

void addStored(zip_t* archive, const std::string& name, zip_source_t* data) {
    constexpr zip_uint16_t kFirstOf1980 = 0x21;
    const zip_int64_t index = zip_file_add(archive, name.c_str(), data, 0);
    ensure(index >= 0, "the members of an archive have distinct names");
    zip_set_file_compression(archive, index, ZIP_CM_STORE, 0);
    zip_file_set_dostime(archive, index, 0, kFirstOf1980, 0);
}

} // namespace

void zipFiles(const std::vector<Path>& members, const Path& archive) {
    if (members.empty()) return writeFile(archive, writeZip({}));
    zip_t* opened = zip_open(archive.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
    if (!opened) reject("cannot write {}", archive.string());
    for (const Path& member : members)
        addStored(opened, member.filename(), zip_source_file(opened, member.c_str(), 0, 0));
    if (zip_close(opened) == 0) return;
    const std::string cause = zip_strerror(opened);
    zip_discard(opened);
    reject("cannot write {}: {}", archive.string(), cause);
}

Bytes writeZip(const std::vector<ZipMember>& members) {
    const std::unique_ptr<zip_source_t, decltype(&zip_source_free)> buffer(
        zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free);
    zip_t* archive = zip_open_from_source(buffer.get(), ZIP_TRUNCATE, nullptr);
    ensure(archive != nullptr, "an archive can be made in memory");
    zip_source_keep(buffer.get());
    for (const ZipMember& member : members)
        addStored(archive, member.name, zip_source_buffer(archive, member.bytes.data(), member.bytes.size(), 0));
    ensure(zip_close(archive) == 0, "an archive can be written to memory");
    // libzip writes nothing for an empty archive, which is just an end record.
    if (members.empty()) return {'P', 'K', 5, 6, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};

    zip_stat_t stat;
    zip_source_stat(buffer.get(), &stat);
    Bytes bytes(stat.size);
    zip_source_open(buffer.get());
    ensure(zip_source_read(buffer.get(), bytes.data(), bytes.size()) == std::ssize(bytes),
           "an archive can be read back");
    return bytes;
}

} // namespace dg
