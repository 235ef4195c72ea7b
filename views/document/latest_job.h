#pragma once

#include "engine/support/job.h"

#include <QObject>
#include <QThreadPool>

#include <utility>

namespace dg {

/// Runs work off the UI thread. A new request cancels the one before, whose result is then dropped.
class LatestJob : public QObject {
    Q_OBJECT
public:
    LatestJob() { m_thread.setMaxThreadCount(1); }
    ~LatestJob() override {
        m_stop.request_stop();
        m_thread.waitForDone();
    }

    /// `work(job)` returns a `Result`, and must capture only values. `done(result)` runs on the UI thread.
    template <class Work, class Done> void restart(const QString& activity, Work work, Done done) {
        dropPending();
        enqueue(activity, work, done);
    }

    /// Runs after the requests before it, and cancels none: for work that writes files.
    template <class Work, class Done> void enqueue(const QString& activity, Work work, Done done) {
        ++m_pending;
        setProgress(activity, -1);
        m_thread.start([this, work, done, stop = m_stop.get_token()] {
            const auto post = [&](auto action) {
                QMetaObject::invokeMethod(
                    this, [stop, action] { stop.stop_requested() ? void() : action(); }, Qt::QueuedConnection);
            };
            const auto onProgress = [&](const std::string& text, double fraction) {
                post([this, text, fraction] { setProgress(QString::fromStdString(text), fraction); });
            };
            if (stop.stop_requested()) return;
            post([this, done, result = work(Job{stop, onProgress})] {
                if (--m_pending == 0) m_activity.clear();
                done(result);
                emit progressed();
            });
        });
    }

    void cancel() {
        dropPending();
        setProgress({}, -1);
    }

    bool isRunning() const { return !m_activity.isEmpty(); }
    const QString& activity() const { return m_activity; }
    /// Negative while unknown.
    double fraction() const { return m_fraction; }

signals:
    void progressed();

private:
    void dropPending() {
        std::exchange(m_stop, {}).request_stop();
        m_pending = 0;
    }

    void setProgress(const QString& activity, double fraction) {
        m_activity = activity;
        m_fraction = fraction;
        emit progressed();
    }

    std::stop_source m_stop;
    int m_pending = 0;
    QString m_activity;
    double m_fraction = -1;
    QThreadPool m_thread;
};

} // namespace dg
