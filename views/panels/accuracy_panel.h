#pragma once

#include "views/document/document.h"

#include <QWidget>

class QLabel;
class QPushButton;
class QTabWidget;

// Where accuracy was lost, and what would win it back.
namespace dg {

class ResultTable;

class AccuracyPanel : public QWidget {
    Q_OBJECT
public:
    explicit AccuracyPanel(Document& document);

private:
    /// A table under a line of text and a button.
    struct Page {
        QWidget* widget;
        QLabel* caption;
        QPushButton* button;
        ResultTable* table;
    };

    Page addPage(const char* name, const QString& title, const QString& button);
    void listAccuracy();
    void listSensitivity();
    void tickAppliedCures();
    void listBisection();
    void followSelection();

    Document& m_document;
    QLabel* m_headline;
    QTabWidget* m_pages;
    ResultTable* m_layers;
    QLabel* m_driftCaption;
    QWidget* m_drift;
    Page m_outputs, m_warnings, m_sensitive, m_steps;
};

} // namespace dg
