#include "engine/support/files.h"

#include "engine/support/byte_stream.h"
#include "engine/support/error.h"
#include "engine/support/leftovers.h"

#include <cerrno>
#include <cstdio>
#include <random>
#include <unistd.h>

namespace dg {
namespace {

namespace fs = std::filesystem;

std::string lastSystemError() { return std::generic_category().message(errno); }

std::shared_ptr<Leftover> leftoverAt(const Path& path) {
    return std::make_shared<Leftover>([path] {
        std::error_code ignored;
        fs::remove_all(path, ignored);
    });
}

std::string uniqueSuffix() { return fmt::format("{:08x}", std::random_device()()); }

} // namespace

Bytes readFile(const Path& path, size_t limit) {
    const size_t count = std::min<size_t>(fileSize(path), limit);
    return streamOf(path)(count);
}

FileTransaction::~FileTransaction() {
    std::error_code ignored;
    for (const Staged& file : m_staged) fs::remove(file.temporary, ignored);
}

void FileTransaction::write(const Path& path, ByteView bytes) {
    stage(path,
          [&](std::FILE* file) { return bytes.empty() || std::fwrite(bytes.data(), bytes.size(), 1, file) == 1; });
}

void FileTransaction::copy(const Path& path, const Path& source) {
    stage(path, [&](std::FILE* file) {
        constexpr int64_t kPiece = 1 << 20;
        const ByteStream stream = streamOf(source);
        for (int64_t left = fileSize(source); left > 0; left -= kPiece)
            if (const Bytes piece = stream(std::min(left, kPiece));
                std::fwrite(piece.data(), piece.size(), 1, file) != 1)
                return false;
        return true;
    });
}

void FileTransaction::stage(const Path& path, const std::function<bool(std::FILE*)>& fill) {
    std::error_code ignored;
    if (fs::exists(path, ignored) && !fs::is_regular_file(path, ignored))
        reject("cannot write {}: something that is not a file has that name", path.string());
    // A link stays a link, and its file is what gets replaced.
    const Path destination = fs::is_symlink(path, ignored) && fs::exists(path, ignored) ? fs::canonical(path) : path;
    const Path temporary = destination.parent_path() / (".delegraph-" + uniqueSuffix());
    auto lock = uninterrupted();
    m_staged.push_back({temporary, destination, leftoverAt(temporary)});

    // Synced, or a power cut could leave the new name on an empty file.
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(temporary.c_str(), "wb"), std::fclose);
    lock.unlock();
    if (!file || !fill(file.get()) || std::fflush(file.get()) != 0 || fsync(fileno(file.get())) != 0)
        reject("cannot write {}: {}", path.string(), lastSystemError());
    if (const fs::file_status old = fs::status(destination, ignored); fs::exists(old))
        fs::permissions(temporary, old.permissions(), ignored);
}

void FileTransaction::commit() {
    const auto lock = uninterrupted();
    for (const Staged& file : m_staged) {
        std::error_code error;
        fs::rename(file.temporary, file.destination, error);
        if (error) reject("cannot write {}: {}", file.destination.string(), error.message());
    }
    m_staged.clear();
}

void writeFile(const Path& path, ByteView bytes) {
    FileTransaction transaction;
    transaction.write(path, bytes);
    transaction.commit();
}

TemporaryFolder::TemporaryFolder() {
    std::error_code error;
    m_path = fs::temp_directory_path(error) / ("delegraph-" + uniqueSuffix());
    const auto lock = uninterrupted();
    if (error || !fs::create_directory(m_path, error)) reject("cannot make a temporary folder: {}", error.message());
    fs::permissions(m_path, fs::perms::owner_all, error);
    m_leftover = leftoverAt(m_path);
}

TemporaryFolder::~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(m_path, ignored);
}

} // namespace dg
