// The window's structure. Its commands are in the files beside this one.
#include "app/desktop/main_window.h"

#include "engine/support/text.h"
#include "views/panels/assessment_view.h"
#include "views/panels/banner.h"
#include "views/panels/data_panel.h"
#include "views/panels/diff_view.h"
#include "views/panels/inspector.h"
#include "views/panels/options_panel.h"
#include "views/panels/result_tabs.h"
#include "views/panels/status_bar.h"
#include "views/panels/step_list.h"
#include "views/panels/text_view.h"
#include "views/panels/welcome_page.h"

#include <QCoreApplication>
#include <QDropEvent>
#include <QMimeData>
#include <QSplitter>
#include <QStackedWidget>
#include <QToolBar>
#include <QVBoxLayout>

namespace dg {
namespace {

QString besideProgram(const QString& relative) {
    return QDir::cleanPath(QCoreApplication::applicationDirPath() + "/" + relative);
}

QString resource(const QString& name) { return besideProgram("../share/delegraph/" + name); }

Path layoutWorker() { return besideProgram("delegraph-layout").toStdString(); }

QTabWidget* tabs(std::initializer_list<std::pair<QWidget*, QString>> pages) {
    auto* widget = new QTabWidget;
    widget->setDocumentMode(true);
    for (const auto& [page, title] : pages) widget->addTab(page, title);
    return widget;
}

/// The part at `stretching` takes any extra room.
QSplitter* splitter(Qt::Orientation orientation, const QList<QWidget*>& parts, const QList<int>& sizes,
                    int stretching) {
    auto* widget = new QSplitter(orientation);
    for (QWidget* part : parts) widget->addWidget(part);
    for (int i = 0; i < parts.size(); ++i) widget->setStretchFactor(i, i == stretching ? 1 : 0);
    widget->setCollapsible(stretching, false);
    widget->setSizes(sizes);
    return widget;
}

} // namespace

MainWindow::MainWindow()
    : m_document(layoutWorker()), m_project(m_document), m_pins(m_document), m_cures(new CureMenu(m_document, this)),
      m_canvas(new Canvas(m_document)), m_compare(new ComparePage(m_document)), m_lesson(new LessonPanel(m_document)),
      m_pages(new QStackedWidget), m_toolBar(addToolBar(tr("Tools"))) {
    setWindowTitle("Delegraph");
    setWindowIcon(QIcon(resource("icons/delegraph.png")));
    setAcceptDrops(true);
    // Some dark themes leave this colour black.
    QPalette hints;
    hints.setColor(QPalette::PlaceholderText, Theme(palette()).faintText);
    setPalette(hints);
    setContextMenuPolicy(Qt::NoContextMenu);
    setStatusBar(new StatusBar(m_document));
    m_toolBar->setMovable(false);
    m_toolBar->hide();
    addFileActions();
    addEditActions();
    addViewActions();
    addTargetChooser();
    addCalibrationChooser();
    addColouringChooser();
    addSearch();
    addRunActions();

    auto* welcome = new WelcomePage(resource("examples"), *m_open, addLessonActions(resource("lessons").toStdString()));
    m_pages->addWidget(welcome);
    m_pages->addWidget(makeWorkspace());
    auto* centre = new QWidget;
    auto* layout = new QVBoxLayout(centre);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addWidget(new Banner(m_document));
    layout->addWidget(m_pages, 1);
    setCentralWidget(centre);
    resize(1340, 720);

    connect(welcome, &WelcomePage::exampleChosen, this,
            [this](const QString& path) { openFile(path.toStdString(), /*savesBack=*/false); });
    connect(&m_project, &ProjectFile::recoverable, this, &MainWindow::offerRecovery);
    connect(&m_document.undoStack(), &QUndoStack::cleanChanged, this,
            [this] { setWindowModified(m_project.hasUnsavedChanges()); });
    connect(m_compare, &ComparePage::otherModelWanted, this, [this] {
        ask(tr("Compare with"), QFileDialog::ExistingFile,
            tr("PyTorch or TFLite models (*.pt2 *.tflite);;All files (*)"),
            [this](const Path& path) { m_compare->compareWith(path); });
    });
    connect(&m_document, &Document::modelChanged, this, [this] {
        setWindowTitle(qt(printable(m_document.model()->path.filename().string())) + "[*] – Delegraph");
        m_toolBar->show();
        m_pages->setCurrentIndex(1);
        m_canvas->setFocus();
    });
    connect(&m_document, &Document::progressed, this, &MainWindow::enableCommands);
    enableCommands();
}

// The views refer to the document, so they must go before it does.
MainWindow::~MainWindow() {
    m_document.disconnect();
    m_document.browser().disconnect();
    m_document.runs().disconnect();
    m_document.costs().disconnect();
    m_document.undoStack().disconnect();
    delete centralWidget();
    delete statusBar();
    delete m_cures;
}

QWidget* MainWindow::makeWorkspace() {
    QWidget* graph = tabs({{m_canvas, tr("Graph")},
                           {new TextView(m_document), tr("Text")},
                           {new DiffView(m_document), tr("Changes")},
                           {m_compare, tr("Compare")}});
    graph->setObjectName("views");
    auto* results = new ResultTabs(m_document);
    connect(statusBar()->findChild<AssessmentView*>(), &AssessmentView::memoryWanted, results, &ResultTabs::showMemory);
    connect(statusBar()->findChild<AssessmentView*>(), &AssessmentView::timeWanted, results, &ResultTabs::showTime);
    connect(results, &ResultTabs::etdumpWanted, this, &MainWindow::chooseEtdump);
    QSplitter* middle = splitter(Qt::Vertical, {graph, results}, {470, 160}, 0);
    connect(results, &ResultTabs::roomWanted, middle, [middle](int height) {
        const int all = middle->sizes()[0] + middle->sizes()[1], given = std::min(height, all * 11 / 20);
        if (middle->sizes()[1] < given) middle->setSizes({all - given, given});
    });
    auto* samples = new DataPanel(m_document);
    connect(samples, &DataPanel::pathWanted, this, &MainWindow::choosePath);
    QWidget* side = tabs({{new Inspector(m_document, m_pins, *m_cures), tr("Node")},
                          {new OptionsPanel(m_document), tr("Options")},
                          {samples, tr("Data")}});
    QWidget* left = splitter(Qt::Vertical, {m_lesson, tabs({{new StepList(m_document), tr("Steps")}})}, {350, 290}, 0);
    return splitter(Qt::Horizontal, {left, middle, side}, {280, 740, 320}, 1);
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    if (event->mimeData()->urls().value(0).isLocalFile()) event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event) {
    openFile(event->mimeData()->urls().value(0).toLocalFile().toStdString());
}

} // namespace dg
