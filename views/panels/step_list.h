#pragma once

#include "views/document/document.h"

#include <QWidget>

class QCheckBox;
class QTextBrowser;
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

    Document& m_document;
    QTreeWidget* m_tree;
    QTextBrowser* m_summary;
    QCheckBox* m_skip;
};

} // namespace dg
