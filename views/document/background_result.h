#pragma once

#include "views/document/latest_job.h"

// A value together with the job that works it out, so that neither can outlive the other's question.
namespace dg {

template <class T> class BackgroundResult : public LatestJob {
public:
    /// `changed` runs when the value comes or goes. `failed` runs before it, if the work threw.
    BackgroundResult(std::function<void()> changed, std::function<void(const Error&)> failed)
        : m_changed(std::move(changed)), m_failed(std::move(failed)) {}

    /// Empty while the work runs, and after it has failed.
    const std::optional<T>& value() const { return m_value; }

    template <class Work> void compute(const QString& activity, Work work) {
        m_value.reset();
        restart(activity, work, [this](Result<T> result) {
            if (result) m_value = std::move(*result);
            else m_failed(result.error());
            m_changed();
        });
        m_changed();
    }

    void set(std::optional<T> value) {
        m_value = std::move(value);
        cancel();
        m_changed();
    }

    void clear() { set(std::nullopt); }

private:
    std::optional<T> m_value;
    std::function<void()> m_changed;
    std::function<void(const Error&)> m_failed;
};

} // namespace dg
