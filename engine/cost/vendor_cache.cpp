#include "engine/cost/vendor_cache.h"

namespace dg {

VendorRun::Partition VendorCache::get(const Artifact& input, const std::string& settings, const Compile& compile) {
    constexpr int64_t kMostBytes = 256 << 20;
    const auto bytesOf = [](const Entry& entry) {
        return std::ssize(entry.input) + std::ssize(entry.result.output.bytes);
    };
    std::unique_lock lock(m_mutex);
    for (const Entry& entry : m_entries)
        if (entry.settings == settings && entry.input == input.bytes) return entry.result;
    lock.unlock();

    VendorRun::Partition result = compile();
    lock.lock();
    m_bytes += bytesOf(m_entries.emplace_back(Entry{settings, input.bytes, result}));
    for (; m_bytes > kMostBytes; m_entries.pop_front()) m_bytes -= bytesOf(m_entries.front());
    return result;
}

std::optional<std::string> VendorCache::versionOf(const std::string& program) {
    const std::lock_guard lock(m_mutex);
    return m_versions.contains(program) ? std::optional(m_versions.at(program)) : std::nullopt;
}

void VendorCache::setVersion(const std::string& program, const std::string& version) {
    const std::lock_guard lock(m_mutex);
    m_versions[program] = version;
}

} // namespace dg
