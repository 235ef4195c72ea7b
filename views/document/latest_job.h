#pragma once

#include "engine/support/job.h"

#include <QObject>
#include <QThreadPool>

#include <optional>

class QFutureWatcherBase;

// Slow work, off the UI thread.
namespace dg {

/// A new request cancels the one before, whose result is then dropped.
class LatestJob : public QObject {
    Q_OBJECT
public:
    LatestJob();
    ~LatestJob() override;

    /// `work(job)` must capture only values. `done` gets what it returned or threw, as a `Result`, on the UI thread.
    template <class Work, class Done> void restart(const QString& activity, Work work, Done done) {
        dropPending();
        enqueue(activity, work, done);
    }

    /// Runs after the requests before it, and cancels none: for work that writes files.
    template <class Work, class Done> void enqueue(const QString& activity, Work work, Done done) {
        const auto result = std::make_shared<std::optional<Result<decltype(work(Job()))>>>();
        start(
            activity, [=](const Job& job) { result->emplace(attempt([&] { return work(job); })); },
            [=] { done(std::move(**result)); });
    }

    void cancel();

    bool isRunning() const { return !m_pending.empty(); }
    const QString& activity() const { return m_activity; }
    /// Negative while unknown.
    double fraction() const { return m_fraction; }

signals:
    void progressed();

private:
    void start(const QString& activity, std::function<void(const Job&)> work, std::function<void()> done);
    void dropPending();
    void setProgress(const QString& activity, double fraction);

    std::vector<QFutureWatcherBase*> m_pending;
    QString m_activity;
    double m_fraction = -1;
    QThreadPool m_thread;
};

/// Work that nobody has asked for yet leaves the cores to the layout and the drawing of the new compilation first.
void waitForDrawing(const Job& job);

} // namespace dg
