#pragma once

#include "views/document/document.h"
#include "views/panels/panel_dock.h"

// The tables under the graph.
namespace dg {

class AccuracyPanel;
class ResultTable;
class TimePanel;

class ResultTabs : public PanelDock {
    Q_OBJECT

public:
    explicit ResultTabs(Document& document);

    void showTime();
    void showMemory();

signals:
    void etdumpWanted();

private:
    void listBlockersAndRemedies();
    void listPlacement();

    void listMessages();

    Document& m_document;
    ResultTable *m_blockers, *m_remedies, *m_cpuOps, *m_partitions, *m_messages;
    AccuracyPanel* m_accuracy;
    TimePanel* m_time;
    QWidget* m_memory;
};

} // namespace dg
