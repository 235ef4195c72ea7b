#pragma once

#include "views/document/document.h"

#include <QStatusBar>
#include <QTimer>

class QLabel;
class QProgressBar;

// The compilation in one line, and the progress of long jobs.
namespace dg {

class StatusBar : public QStatusBar {
    Q_OBJECT
public:
    explicit StatusBar(Document& document);

private:
    void showSummary();
    void showProgress();

    Document& m_document;
    QLabel *m_summary, *m_activity;
    QProgressBar* m_bar;
    QWidget* m_progress;
    /// Quick jobs end before this fires, so they cause no flicker.
    QTimer m_patience;
};

} // namespace dg
