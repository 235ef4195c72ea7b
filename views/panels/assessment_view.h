#pragma once

#include "views/document/document.h"

#include <QWidget>

class QToolButton;

// Right, fast and fits, in one line. Each has its sentence as a tooltip, and a click leads to its evidence.
namespace dg {

class AssessmentView : public QWidget {
    Q_OBJECT
public:
    explicit AssessmentView(Document& document);

signals:
    void memoryWanted();

private:
    QToolButton* addButton(const char* name);
    void refresh();
    void showRightness();

    Document& m_document;
    QToolButton *m_right, *m_fast, *m_fits;
};

} // namespace dg
