#include "engine/support/byte_stream.h"
#include "engine/support/error.h"

#include <fstream>
#include <memory>

namespace dg {

int64_t fileSize(const Path& path) {
    std::error_code error;
    if (std::filesystem::is_directory(path, error)) reject("this is a folder, not a file");
    const auto size = std::filesystem::file_size(path, error);
    if (error == std::errc::no_such_file_or_directory) reject("there is no such file");
    if (error) reject("cannot read the file: {}", error.message());
    return static_cast<int64_t>(size);
}

ByteStream streamOf(const Path& path) {
    const auto file = std::make_shared<std::ifstream>(path, std::ios::binary);
    return [file](size_t count) {
        Bytes bytes(count);
        if (!file->read(reinterpret_cast<char*>(bytes.data()), static_cast<std::streamsize>(count)))
            reject("cannot read the file: {}",
                   file->eof() ? "it has been cut short" : std::generic_category().message(errno));
        return bytes;
    };
}

ByteStream streamOf(ByteView copied) {
    return [bytes = Bytes(copied.begin(), copied.end()), at = size_t{0}](size_t count) mutable {
        if (count > bytes.size() - at) reject("the data is cut short");
        const ByteView part = ByteView(bytes).subspan(at, count);
        at += count;
        return Bytes(part.begin(), part.end());
    };
}

} // namespace dg
