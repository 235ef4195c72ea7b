#pragma once

#include <QWidget>

class QTextBrowser;

// The installed manual, in a window of its own.
namespace dg {

class ManualView : public QWidget {
    Q_OBJECT
public:
    /// `page` is as the README would link to it. It deletes itself when it closes.
    ManualView(const QString& page, QWidget* window);

private:
    void setOut();

    QTextBrowser* m_text;
};

} // namespace dg
