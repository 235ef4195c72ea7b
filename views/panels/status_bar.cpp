#include "views/panels/status_bar.h"

#include <QHBoxLayout>
#include <QLabel>
#include <QProgressBar>
#include <QToolButton>

namespace dg {

StatusBar::StatusBar(Document& document)
    : m_document(document), m_summary(new QLabel), m_activity(new QLabel), m_bar(new QProgressBar),
      m_progress(new QWidget) {
    m_summary->setObjectName("status");
    m_summary->setTextFormat(Qt::RichText);
    m_summary->setContentsMargins(10, 0, 6, 0);
    m_summary->setForegroundRole(QPalette::PlaceholderText);
    m_summary->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    m_bar->setFixedSize(140, 12);
    m_bar->setTextVisible(false);
    auto* cancel = new QToolButton;
    cancel->setText(tr("Cancel"));
    cancel->setAutoRaise(true);
    auto* layout = new QHBoxLayout(m_progress);
    layout->setContentsMargins({});
    for (QWidget* widget : std::initializer_list<QWidget*>{m_activity, m_bar, cancel}) layout->addWidget(widget);
    addWidget(m_summary, 1);
    addPermanentWidget(m_progress);
    m_summary->setMinimumHeight(m_progress->sizeHint().height());
    m_progress->hide();
    setSizeGripEnabled(false);

    m_patience.setSingleShot(true);
    m_patience.setInterval(250);
    connect(&m_patience, &QTimer::timeout, m_progress, &QWidget::show);
    connect(cancel, &QToolButton::clicked, &document, &Document::cancel);
    connect(&document.runs(), &AccuracyRuns::accuracyChanged, this, &StatusBar::showSummary);
    connect(&document, &Document::closed, this, &StatusBar::showSummary);
    connect(&document, &Document::progressed, this, &StatusBar::showProgress);
}

void StatusBar::showSummary() {
    const CompilationPtr& compilation = m_document.compilation();
    const ModelPtr& model = m_document.model();
    if (model && model->isArtifact)
        return m_summary->setText(
            tr("A finished %1 file. To run it, choose Run ▸ Run as Stored").arg(qt(model->format)));
    if (!compilation) return m_summary->clear();
    QStringList parts{qt(m_document.findings()->summary.headline())};
    if (const auto& accuracy = m_document.runs().accuracy()) parts << qt(decibels(accuracy->worstOutputDb()));
    // The cures' steps come from the cache, where choosing them has left them.
    if (!compilation->cureChoice)
        parts << tr("compiled in %1 ms").arg(std::max(qRound(compilation->seconds * 1000), 1));
    if (!m_document.lastChange().empty()) parts << "<b>" + qt(m_document.lastChange()) + "</b>";
    m_summary->setText(parts.join(" · "));
}

void StatusBar::showProgress() {
    const LatestJob* job = m_document.runningJob();
    if (!job) {
        m_patience.stop();
        return m_progress->hide();
    }
    m_activity->setText(job->activity());
    m_bar->setRange(0, job->fraction() < 0 ? 0 : 100);
    m_bar->setValue(qRound(job->fraction() * 100));
    if (!m_patience.isActive() && m_progress->isHidden()) m_patience.start();
}

} // namespace dg
