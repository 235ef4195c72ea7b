// The Lessons menu, and the tabs that a lesson's page asks for.
#include "app/desktop/main_window.h"
#include "views/look/lesson_progress.h"
#include "views/look/symbols.h"
#include "views/panels/graph_pages.h"
#include "views/panels/result_tabs.h"
#include "views/panels/tune_page.h"

#include <QMenuBar>

namespace dg {
namespace {

constexpr const char* kAllDone = "✓";

QString progressText(const Lesson& lesson) {
    const int done = LessonProgress(lesson).doneCount();
    if (done == std::ssize(lesson.pages)) return kAllDone;
    return done == 0 ? "" : MainWindow::tr("%1 of %2").arg(done).arg(lesson.pages.size());
}

bool showTabIn(const QWidget& parent, const QString& title) {
    for (QTabWidget* tabs : parent.findChildren<QTabWidget*>())
        for (int index = 0; index < tabs->count(); ++index)
            if (tabs->tabText(index).compare(title, Qt::CaseInsensitive) == 0) {
                tabs->setTabVisible(index, true);
                tabs->setCurrentIndex(index);
                return true;
            }
    return false;
}

} // namespace

void MainWindow::openLesson(const Path& path) {
    const auto lesson = readLesson(path);
    if (!lesson) return m_document.announce(lesson.error());
    // What was tried on a page is dropped, as it is when the page is turned.
    if (m_lesson->isActive()) m_lesson->start(*lesson);
    else afterOfferingToSave([=, this] { m_lesson->start(*lesson); });
}

QList<QAction*> MainWindow::addLessonActions(const Path& folder) {
    QMenu* menu = menuBar()->addMenu(tr("&Lessons"));
    for (const Path& path : lessonsIn(folder)) {
        const auto lesson = readLesson(path);
        if (!lesson) continue;
        const qsizetype number = menu->actions().size() + 1;
        const QString text = QString(number < 10 ? "&%1 %2" : "%1 %2").arg(number).arg(qt(lesson->title));
        QAction* action =
            addCommand(menu, path.stem().c_str(), text, {}, Needs::Nothing, [=, this] { openLesson(path); });
        action->setToolTip(qt(lesson->summary));
        const auto showProgress = [=] {
            action->setData(progressText(*lesson));
            action->setIcon(action->data() == kAllDone ? symbolIcon("yes") : QIcon());
        };
        connect(m_lesson, &LessonPanel::progressChanged, action, showProgress);
        showProgress();
    }
    const QList<QAction*> bundled = menu->actions();
    menu->addSeparator();
    addCommand(menu, "openLesson", tr("&Open a Lesson…"), {}, Needs::Nothing, [this] {
        ask(tr("Open a lesson"), QFileDialog::ExistingFile, tr("Lessons (*.md)"),
            [this](const Path& path) { openLesson(path); });
    });
    connect(m_lesson, &LessonPanel::panelsWanted, this, &MainWindow::showPanelsOf);
    connect(m_lesson, &LessonPanel::accuracyGoalSet, m_workspace->findChild<TunePage*>(), &TunePage::setGoal);
    // The first page lists the lessons, with what is done.
    connect(m_lesson, &LessonPanel::finished, &m_document, &Document::close, Qt::QueuedConnection);
    return bundled;
}

/// What an earlier page opened is put away, as it might give the answer.
void MainWindow::showPanelsOf(const LessonScene& scene) {
    findChild<GraphPages*>()->setCurrentIndex(0);
    m_details->hide();
    m_steps->setVisible(scene.step != kPartitionStep);
    m_side->showPage(tr("Layer"));
    for (const std::string& title : scene.tabs)
        if (!m_steps->showPage(qt(title)) && !m_side->showPage(qt(title)) && !m_details->showPage(qt(title)) &&
            !showTabIn(*m_workspace, qt(title)))
            m_document.announce(Message::Kind::Warning,
                                tr("The lesson names a tab %1, which the window lacks.").arg(qt(title)));
    m_workspace->resizeDocks({m_lessonDock, m_steps}, {height(), 1}, Qt::Vertical);
}

} // namespace dg
