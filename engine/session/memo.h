#pragma once

#include <mutex>
#include <optional>

// A value that is worked out when it is first needed.
namespace dg {

template <class T> class Memo {
public:
    /// A second thread waits for the first. Work that fails or is cancelled leaves nothing, and is tried again.
    template <class Work> const T& get(Work work) const {
        const std::lock_guard lock(m_mutex);
        if (!m_value) m_value.emplace(work());
        return *m_value;
    }

private:
    mutable std::mutex m_mutex;
    mutable std::optional<T> m_value;
};

} // namespace dg
