#pragma once

#include "views/document/document.h"

#include <QTimer>
#include <QWidget>

class QCheckBox;
class QSlider;
class QTextBrowser;
class QToolButton;
class QTreeWidget;

// The steps by phase, and what the current one does.
namespace dg {

class StepList : public QWidget {
    Q_OBJECT
public:
    explicit StepList(Document& document);

private:
    void listSteps();
    void showCurrent();
    void describeCurrent();
    QLayout* makePlayer();
    void setPlaying(bool playing);

    Document& m_document;
    QTreeWidget* m_tree;
    QTextBrowser* m_summary;
    QCheckBox* m_skip;
    QToolButton *m_idle, *m_play;
    QSlider* m_slider;
    /// The steps that the slider stops at.
    std::vector<int> m_shown;
    QTimer m_playing;
};

} // namespace dg
