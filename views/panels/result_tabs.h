#pragma once

#include "views/document/document.h"

#include <QTabWidget>

// The tables under the graph.
namespace dg {

class AccuracyPanel;
class ResultTable;
class TimePanel;

class ResultTabs : public QTabWidget {
    Q_OBJECT

public:
    explicit ResultTabs(Document& document);

    void showTime();
    void showMemory() { setCurrentWidget(m_memory); }

signals:
    /// The tab on show is cramped below this height.
    void roomWanted(int height);
    void etdumpWanted();

private:
    ResultTable* addTable(const char* name, const QString& title);
    void listBlockersAndRemedies();
    void listPlacement();

    void listMessages();
    void countInTitle(ResultTable* table);

    Document& m_document;
    ResultTable *m_blockers, *m_remedies, *m_cpuOps, *m_partitions, *m_messages;
    AccuracyPanel* m_accuracy;
    TimePanel* m_time;
    QWidget* m_memory;
};

} // namespace dg
