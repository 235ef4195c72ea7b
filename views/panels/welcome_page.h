#pragma once

#include <QWidget>

// What the window shows with no model: the examples, the lessons, and how to save a `.pt2`.
namespace dg {

class WelcomePage : public QWidget {
    Q_OBJECT
public:
    WelcomePage(const QString& examplesFolder, QAction& open, const QList<QAction*>& lessons);

signals:
    void exampleChosen(const QString& path);
};

} // namespace dg
