#pragma once

#include "engine/pipeline/lesson.h"
#include "views/document/document.h"

#include <QWidget>

class QLabel;
class QPushButton;
class QTextBrowser;

// Shows a lesson page by page, and takes the document to what each page talks about.
namespace dg {

class LessonPanel : public QWidget {
    Q_OBJECT
public:
    explicit LessonPanel(Document& document);

    void start(Lesson lesson);
    bool isActive() const { return m_isActive; }

signals:
    void activeChanged(bool isActive);

private:
    /// What the page still has to wait for.
    enum class Waits { Nothing, Model, Compilation, Diagram };

    const Lesson::Page& page() const { return m_lesson.pages[m_pageIndex]; }
    void showPage(int index);
    void showStepOfPage();
    void selectNodesOfPage();
    void end();

    Document& m_document;
    Lesson m_lesson;
    int m_pageIndex = 0;
    bool m_isActive = false;
    Waits m_waits = Waits::Nothing;
    QLabel *m_title, *m_place;
    QTextBrowser* m_text;
    QPushButton *m_back, *m_next;
};

} // namespace dg
