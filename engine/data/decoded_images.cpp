#include "engine/data/decoded_images.h"

namespace dg {

Tensor DecodedImages::get(const std::string& files, const std::function<Tensor()>& decode) {
    constexpr int64_t kMostBytes = 128 << 20;
    std::unique_lock lock(m_mutex);
    if (const auto known = m_images.find(files); known != m_images.end()) return known->second;
    lock.unlock();
    Tensor image = decode();
    lock.lock();
    m_bytes += image.type().byteCount();
    if (m_bytes <= kMostBytes) m_images[files] = image;
    return image;
}

} // namespace dg
