#pragma once

#include "views/canvas/canvas.h"

#include <QTabWidget>

class QLabel;

// The middle of the window: the graph, and the other ways to look at a step.
namespace dg {

/// The graph before the step and after it, which move together.
class BeforeAndAfter : public QWidget {
    Q_OBJECT
public:
    explicit BeforeAndAfter(Document& document);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    void nameSteps();

    Document& m_document;
    QLabel *m_beforeTitle, *m_afterTitle;
    /// It exists only while it is on show, so that no other step is laid out three times.
    std::unique_ptr<QWidget> m_canvases;
};

class GraphPages : public QTabWidget {
    Q_OBJECT
public:
    GraphPages(Document& document, Canvas* canvas, QWidget* compare);

    void showTune() { setCurrentWidget(m_tune); }
    void showCloseUp() { setCurrentWidget(m_closeUp); }

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    QWidget *m_tune, *m_closeUp, *m_legend = nullptr;
};

} // namespace dg
