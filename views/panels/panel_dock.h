#pragma once

#include <QDockWidget>

class QHBoxLayout;
class QStackedWidget;
class QTabBar;

// A dock that looks like a card, and whose title bar is its tabs.
namespace dg {

class PanelDock : public QDockWidget {
    Q_OBJECT
public:
    /// `lines` is its first size, in heights of a line of text.
    PanelDock(const char* name, const QString& title, QSize lines);

    void addPage(QWidget* page, const QString& title);
    /// Shows the dock too.
    void showPage(QWidget* page);
    /// False if no page has that title, in any letter case.
    bool showPage(const QString& title);
    QWidget* currentPage() const;
    void choosePage(QWidget* page);
    void setPageVisible(QWidget* page, bool visible);
    /// Puts a count after the page's title, unless it is 0.
    void setCount(QWidget* page, int count);
    void addToTitle(QWidget* widget);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QTabBar* m_tabs;
    QStackedWidget* m_pages;
    QHBoxLayout* m_title;
};

/// The rounded sheet that a panel lies on.
void paintSheet(QWidget& widget, bool isMarked = false);

} // namespace dg
