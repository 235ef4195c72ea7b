#pragma once

#include <QScrollArea>

class QVBoxLayout;

// What the window shows with no model: recent files, the examples, the lessons, and how to save a `.pt2`.
namespace dg {

class WelcomePage : public QScrollArea {
    Q_OBJECT
public:
    WelcomePage(const QString& examplesFolder, QAction& open, const QList<QAction*>& lessons);
    void setRecent(const QStringList& files);

signals:
    void exampleChosen(const QString& path);
    void recentChosen(const QString& path);

private:
    QLayout* makeOwnColumn(QAction& open);

    QVBoxLayout* m_recent;
};

} // namespace dg
