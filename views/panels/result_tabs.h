#pragma once

#include "views/document/document.h"

#include <QTabWidget>

namespace dg {

class ResultTable;

/// The tables under the graph. A row that stands for a node selects it.
class ResultTabs : public QTabWidget {
    Q_OBJECT
public:
    explicit ResultTabs(Document& document);

private:
    ResultTable* addTable(const char* name, const QString& title, const QStringList& columns);
    void listPlacement();
    void listAccuracy();
    void listMessages();
    void finish(ResultTable* table, int countInTitle);

    Document& m_document;
    ResultTable *m_cpuOps, *m_partitions, *m_accuracy, *m_messages;
};

} // namespace dg
