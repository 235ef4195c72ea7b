// The window's structure. Its commands are in commands.cpp.
#include "app/desktop/main_window.h"

#include "engine/support/text.h"
#include "views/panels/banner.h"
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
    : m_pins(m_document), m_canvas(new Canvas(m_document, besideProgram("delegraph-layout").toStdString())),
      m_pages(new QStackedWidget), m_toolBar(addToolBar(tr("Tools"))) {
    setWindowTitle("Delegraph");
    setAcceptDrops(true);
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

    auto* welcome = new WelcomePage(besideProgram("../share/delegraph/examples"), *m_open);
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

    connect(welcome, &WelcomePage::exampleChosen, this, [this](const QString& path) { openModel(path.toStdString()); });
    connect(&m_document, &Document::modelChanged, this, [this] {
        setWindowTitle(qt(printable(m_document.model()->path.filename().string())) + " – Delegraph");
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
    delete centralWidget();
    delete statusBar();
}

QWidget* MainWindow::makeWorkspace() {
    QWidget* graph = tabs({{m_canvas, tr("Graph")}, {new TextView(m_document), tr("Text")}});
    QWidget* middle = splitter(Qt::Vertical, {graph, new ResultTabs(m_document)}, {500, 130}, 0);
    QWidget* side =
        tabs({{new Inspector(m_document, m_pins), tr("Node")}, {new OptionsPanel(m_document), tr("Options")}});
    return splitter(Qt::Horizontal, {tabs({{new StepList(m_document), tr("Steps")}}), middle, side}, {280, 740, 320},
                    1);
}

void MainWindow::openModel(const Path& path) {
    // Pins and samples belong to one model; the target and its options are what the user works with.
    const Recipe& current = m_document.recipe();
    m_document.open(path, {.target = current.target, .options = current.options});
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    if (event->mimeData()->urls().value(0).isLocalFile()) event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event) {
    openModel(event->mimeData()->urls().value(0).toLocalFile().toStdString());
}

} // namespace dg
