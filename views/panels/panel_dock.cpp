#include "views/panels/panel_dock.h"

#include "views/look/style.h"
#include "views/look/symbols.h"
#include "views/look/theme.h"

#include <QHBoxLayout>
#include <QPainter>
#include <QStackedWidget>
#include <QTabBar>
#include <QToolButton>

namespace dg {

namespace {

class SizedStack : public QStackedWidget {
public:
    explicit SizedStack(QSize lines) : m_lines(lines) {}
    QSize sizeHint() const override { return m_lines * fontMetrics().height(); }

private:
    QSize m_lines;
};

} // namespace

PanelDock::PanelDock(const char* name, const QString& title, QSize lines)
    : QDockWidget(title), m_tabs(new QTabBar), m_pages(new SizedStack(lines)), m_title(new QHBoxLayout) {
    setObjectName(name);
    setBackgroundRole(QPalette::Window);
    m_tabs->setUsesScrollButtons(false);
    m_tabs->setAccessibleName(title);
    m_tabs->setExpanding(false);
    m_tabs->setFont(weighted(font(), QFont::Medium));
    auto* hide = new QToolButton;
    hide->setIcon(symbolIcon("close"));
    hide->setAutoRaise(true);
    hide->setAccessibleName(tr("Hide this panel"));
    hide->setToolTip(tr("Hide this panel. The View menu brings it back."));
    m_title->setContentsMargins(5, 4, 5, 2);
    m_title->setSpacing(2);
    m_title->addWidget(m_tabs);
    m_title->addStretch();
    m_title->addWidget(hide);
    setTitleBarWidget(new QWidget);
    titleBarWidget()->setLayout(m_title);
    m_pages->setContentsMargins(4, 0, 4, 4);
    setWidget(m_pages);
    connect(m_tabs, &QTabBar::currentChanged, m_pages, &QStackedWidget::setCurrentIndex);
    connect(hide, &QToolButton::clicked, this, &QWidget::close);
}

void PanelDock::addPage(QWidget* page, const QString& title) {
    m_pages->addWidget(page);
    m_tabs->setTabData(m_tabs->addTab(title), title);
}

void PanelDock::showPage(QWidget* page) {
    choosePage(page);
    show();
    raise();
}

bool PanelDock::showPage(const QString& title) {
    int index = 0;
    while (index < m_tabs->count() && m_tabs->tabData(index).toString().compare(title, Qt::CaseInsensitive) != 0)
        ++index;
    if (index < m_tabs->count()) showPage(m_pages->widget(index));
    return index < m_tabs->count();
}

QWidget* PanelDock::currentPage() const { return m_pages->currentWidget(); }
void PanelDock::choosePage(QWidget* page) { m_tabs->setCurrentIndex(m_pages->indexOf(page)); }
void PanelDock::setPageVisible(QWidget* page, bool visible) { m_tabs->setTabVisible(m_pages->indexOf(page), visible); }
void PanelDock::addToTitle(QWidget* widget) {
    m_title->insertWidget(m_title->count() - 1, widget);
    m_tabs->setUsesScrollButtons(true);
}

void PanelDock::setCount(QWidget* page, int count) {
    const int index = m_pages->indexOf(page);
    m_tabs->setTabText(index, m_tabs->tabData(index).toString() + (count > 0 ? QString(" (%1)").arg(count) : ""));
}

void PanelDock::paintEvent(QPaintEvent*) { paintSheet(*this); }

void paintSheet(QWidget& widget, bool isMarked) {
    const Theme theme(widget.palette());
    QPainter painter(&widget);
    paintRounded(painter, widget.rect(), theme.card, isMarked ? theme.selection : theme.outline, 9);
}

} // namespace dg
