#include "views/document/latest_job.h"

#include <QFutureWatcher>
#include <QPromise>

#include <atomic>

namespace dg {
namespace {

/// A promise's progress may only grow, but each activity starts again at zero. So its value counts the reports, and
/// its lowest digit in this base is the percentage plus one, or zero if that is unknown.
constexpr int kProgressBase = 102;

void runOnPromise(QPromise<void>& promise, const std::function<void(const Job&)>& work) {
    std::atomic<int> reports = 0;
    const auto onProgress = [&](const std::string& activity, double fraction) {
        const int digit = fraction < 0 ? 0 : 1 + std::min(qRound(100 * fraction), 100);
        promise.setProgressValueAndText(++reports * kProgressBase + digit, QString::fromStdString(activity));
    };
    if (!promise.isCanceled()) work({[&] { return promise.isCanceled(); }, onProgress});
    promise.finish();
}

} // namespace

LatestJob::LatestJob() { m_thread.setMaxThreadCount(1); }

LatestJob::~LatestJob() {
    dropPending();
    m_thread.waitForDone();
}

void LatestJob::start(const QString& activity, std::function<void(const Job&)> work, std::function<void()> done) {
    auto* watcher = new QFutureWatcher<void>(this);
    connect(watcher, &QFutureWatcherBase::progressValueChanged, this, [this, watcher](int value) {
        if (value > 0) setProgress(watcher->progressText(), (value % kProgressBase - 1) / 100.0);
    });
    connect(watcher, &QFutureWatcherBase::finished, this, [this, watcher, done = std::move(done)] {
        std::erase(m_pending, watcher);
        watcher->deleteLater();
        done();
        emit progressed();
    });
    const auto promise = std::make_shared<QPromise<void>>();
    promise->start();
    watcher->setFuture(promise->future());
    m_pending.push_back(watcher);
    setProgress(activity, -1);
    m_thread.start([promise, work = std::move(work)] { runOnPromise(*promise, work); });
}

void LatestJob::cancel() {
    dropPending();
    setProgress({}, -1);
}

void LatestJob::dropPending() {
    for (QFutureWatcherBase* watcher : m_pending) {
        watcher->disconnect(this);
        watcher->cancel();
        watcher->deleteLater();
    }
    m_pending.clear();
}

void LatestJob::setProgress(const QString& activity, double fraction) {
    m_activity = activity;
    m_fraction = fraction;
    emit progressed();
}

void waitForDrawing(const Job& job) {
    constexpr int kSteps = 12, kStepMilliseconds = 5;
    for (int step = 0; step < kSteps; ++step) {
        job.checkCancelled();
        QThread::msleep(kStepMilliseconds);
    }
}

} // namespace dg
