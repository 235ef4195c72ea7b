#pragma once

#include "views/document/document.h"

#include <QWidget>

class QCheckBox;
class QComboBox;
class QDoubleSpinBox;
class QLabel;
class QPushButton;
class QSpinBox;

// The goals, the search's plot, and the edits of one of its points.
namespace dg {

class ResultTable;
class TradeOffPlot;

class TunePage : public QWidget {
    Q_OBJECT
public:
    explicit TunePage(Document& document);

    void setGoal(const AccuracyGoal& goal);

private:
    QLayout* makeGoals();
    QLayout* makeControls();
    QLayout* makePointHead();
    void followGoalKind();
    void startOrStop();
    void followSearch();
    void describePoint();

    Document& m_document;
    QComboBox *m_goalKind, *m_chips;
    QDoubleSpinBox* m_goal;
    QSpinBox* m_seconds;
    QCheckBox* m_keepsEdges;
    QPushButton *m_start, *m_apply;
    QLabel *m_headline, *m_point, *m_unmet;
    TradeOffPlot* m_plot;
    ResultTable* m_edits;
};

} // namespace dg
