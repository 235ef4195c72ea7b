#pragma once

#include "views/document/document.h"

#include <QWidget>

class QToolButton;

// Right, fast and fits, in one line. Each has its sentence as a tooltip, and a click leads to its evidence.
// A program that is not right gets a button that cures it, and one that does not fit a button that shrinks it.
namespace dg {

class AssessmentView : public QWidget {
    Q_OBJECT
public:
    explicit AssessmentView(Document& document);

signals:
    void timeWanted();
    void memoryWanted();

private:
    QToolButton* addButton(const char* name);
    void refresh();
    void showRightness();
    void optimiseForSize();

    Document& m_document;
    QToolButton *m_right, *m_cure, *m_fast, *m_fits, *m_shrink;
};

} // namespace dg
