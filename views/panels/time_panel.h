#pragma once

#include "views/document/document.h"

#include <QWidget>

class QComboBox;
class QLabel;

// Where the time of one inference goes: a timeline, and the layers, modules and calls.
namespace dg {

class ResultTable;

class TimePanel : public QWidget {
    Q_OBJECT
public:
    explicit TimePanel(Document& document);

signals:
    void etdumpWanted();

protected:
    void showEvent(QShowEvent* event) override;

private:
    QLayout* makeHead();
    void refresh();
    void listProfile(const Profile& profile);

    Document& m_document;
    QLabel* m_headline;
    QComboBox* m_tickUnit;
    ResultTable *m_layers, *m_modules, *m_activities, *m_calls;
};

} // namespace dg
