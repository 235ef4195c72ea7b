#pragma once

#include "engine/cost/vendor.h"

#include <deque>
#include <mutex>

// Spares a vendor's tool the partitions that a change has left alone.
namespace dg {

/// What tools gave for the last files, by their bytes and the tool's arguments. Any thread may use it.
class VendorCache {
public:
    using Compile = std::function<VendorRun::Partition()>;

    /// `settings` is all else that the result depends on.
    VendorRun::Partition get(const Artifact& input, const std::string& settings, const Compile& compile);
    std::optional<std::string> versionOf(const std::string& program);
    void setVersion(const std::string& program, const std::string& version);

private:
    struct Entry {
        std::string settings;
        Bytes input;
        VendorRun::Partition result;
    };

    std::mutex m_mutex;
    std::deque<Entry> m_entries;
    int64_t m_bytes = 0;
    std::map<std::string, std::string> m_versions;
};

} // namespace dg
