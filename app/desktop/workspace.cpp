// The docks around the graph, and their layout.
#include "app/desktop/main_window.h"
#include "views/look/preferences.h"
#include "views/panels/answer_cards.h"
#include "views/panels/data_panel.h"
#include "views/panels/graph_pages.h"
#include "views/panels/inspector.h"
#include "views/panels/options_panel.h"
#include "views/panels/problems_panel.h"
#include "views/panels/result_tabs.h"
#include "views/panels/step_list.h"
#include "views/panels/strip_view.h"

#include <QVBoxLayout>

namespace dg {
namespace {

class Sheet : public QWidget {
public:
    explicit Sheet(QWidget* content) {
        setBackgroundRole(QPalette::Window);
        setLayout(new QVBoxLayout);
        layout()->setContentsMargins(4, 4, 4, 4);
        layout()->addWidget(content);
    }

protected:
    void paintEvent(QPaintEvent*) override { paintSheet(*this); }
};

} // namespace

void MainWindow::makeWorkspace() {
    m_workspace->setWindowFlags(Qt::Widget);
    m_workspace->setContextMenuPolicy(Qt::NoContextMenu);
    m_workspace->setBackgroundRole(QPalette::AlternateBase);
    m_workspace->setAutoFillBackground(true);
    m_workspace->setContentsMargins(8, 8, 8, 0);
    m_workspace->setCentralWidget(new Sheet(new GraphPages(m_document, m_canvas, m_compare)));
    m_workspace->setCorner(Qt::BottomLeftCorner, Qt::LeftDockWidgetArea);
    m_workspace->setCorner(Qt::BottomRightCorner, Qt::RightDockWidgetArea);

    m_lessonDock = new PanelDock("lesson", tr("Lesson"), {20, 26});
    m_lessonDock->addPage(m_lesson, tr("Lesson"));
    m_steps = new PanelDock("stepsDock", tr("Steps"), {17, 8});
    m_steps->addPage(new StepList(m_document), tr("Steps"));
    m_details = new ResultTabs(m_document);
    m_workspace->addDockWidget(Qt::LeftDockWidgetArea, m_lessonDock);
    m_workspace->addDockWidget(Qt::LeftDockWidgetArea, m_steps);
    m_workspace->addDockWidget(Qt::BottomDockWidgetArea, m_details);
    connect(m_details, &ResultTabs::etdumpWanted, this, &MainWindow::chooseEtdump);
    connect(m_lesson, &LessonPanel::activeChanged, this, &MainWindow::makeRoomForLesson);
    addAnswersDock();
    addSideDock();

    m_lessonDock->hide();
    m_details->hide();
    m_firstLayout = m_workspace->saveState();
}

void MainWindow::addAnswersDock() {
    auto* cards = new AnswerCards(m_document);
    auto* both = new QWidget;
    auto* column = new QVBoxLayout(both);
    column->setContentsMargins({});
    column->setSpacing(8);
    column->addWidget(cards);
    column->addWidget(new StripView(m_document, *m_canvas));
    both->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
    m_answers = new QDockWidget(tr("Answers and Strip"));
    m_answers->setObjectName("answers");
    m_answers->setTitleBarWidget(new QWidget);
    m_answers->setWidget(both);
    m_workspace->addDockWidget(Qt::TopDockWidgetArea, m_answers);
    connect(cards, &AnswerCards::timeWanted, m_details, &ResultTabs::showTime);
    connect(cards, &AnswerCards::memoryWanted, m_details, &ResultTabs::showMemory);
    connect(&m_document, &Document::modelChanged, cards,
            [=, this] { cards->setHidden(m_document.model()->isArtifact); });
}

void MainWindow::addSideDock() {
    auto* inspector = new Inspector(m_document, m_pins, *m_cures);
    auto* problems = new ProblemsPanel(m_document);
    auto* samples = new DataPanel(m_document);
    m_side = new PanelDock("side", tr("Layer, Problems and Options"), {21, 20});
    m_side->addPage(inspector, tr("Layer"));
    m_side->addPage(problems, tr("Problems"));
    m_side->addPage(new OptionsPanel(m_document), tr("Options"));
    m_side->addPage(samples, tr("Data"));
    m_workspace->addDockWidget(Qt::RightDockWidgetArea, m_side);

    connect(inspector, &Inspector::manualWanted, this, &MainWindow::showManual);
    connect(inspector, &Inspector::closeUpWanted, this, [this] { findChild<GraphPages*>()->showCloseUp(); });
    connect(samples, &DataPanel::pathWanted, this, &MainWindow::choosePath);
    connect(m_answers->findChild<AnswerCards*>(), &AnswerCards::samplesWanted, this,
            [=, this] { m_side->showPage(samples); });
    const auto follow = [=, this] {
        const int count = problems->count();
        m_side->setCount(problems, count);
        const bool isSelected = m_document.browser().selectedNode() != nullptr;
        if (m_side->currentPage() == inspector || m_side->currentPage() == problems)
            m_side->choosePage(count > 0 && !isSelected ? static_cast<QWidget*>(problems) : inspector);
    };
    connect(problems, &ProblemsPanel::listed, this, follow);
    connect(&m_document.browser(), &StepBrowser::selectionChanged, this, follow);
}

/// A lesson takes the window's whole height, and shows the steps only on pages that are about one.
void MainWindow::makeRoomForLesson(bool isActive) {
    if (!isActive && !m_lessonDock->isHidden()) m_steps->show();
    m_workspace->setCorner(Qt::TopLeftCorner, isActive ? Qt::LeftDockWidgetArea : Qt::TopDockWidgetArea);
    m_lessonDock->setVisible(isActive);
}

void MainWindow::resetLayout() {
    m_workspace->restoreState(m_firstLayout);
    makeRoomForLesson(m_lesson->isActive());
}

void MainWindow::restoreLayout() {
    restoreGeometry(preferences().value("geometry").toByteArray());
    m_workspace->restoreState(preferences().value("layout").toByteArray());
    makeRoomForLesson(m_lesson->isActive());
}

void MainWindow::saveLayout() {
    makeRoomForLesson(/*isActive=*/false);
    preferences().setValue("geometry", saveGeometry());
    preferences().setValue("layout", m_workspace->saveState());
}

} // namespace dg
