// The window itself. Its panels and commands are in the files beside this one.
#include "app/desktop/main_window.h"

#include "engine/support/text.h"
#include "views/look/preferences.h"
#include "views/look/resources.h"
#include "views/panels/banner.h"
#include "views/panels/close_up_page.h"
#include "views/panels/status_bar.h"
#include "views/panels/welcome_page.h"

#include <QDropEvent>
#include <QMimeData>
#include <QStackedWidget>
#include <QToolBar>
#include <QVBoxLayout>

namespace dg {
namespace {

/// Widgets take their fonts when they are made, so this comes before any of them.
Path lookAndLayoutWorker() {
    useAppearance(static_cast<Appearance>(std::clamp(preferences().value("appearance").toInt(), 0, 2)));
    return besideProgram("delegraph-layout").toStdString();
}

} // namespace

MainWindow::MainWindow()
    : m_document(lookAndLayoutWorker()), m_project(m_document), m_pins(m_document),
      m_cures(new CureMenu(m_document, this)), m_canvas(new Canvas(m_document, Canvas::Role::Main)),
      m_compare(new ComparePage(m_document)), m_lesson(new LessonPanel(m_document)), m_pages(new QStackedWidget),
      m_toolBar(addToolBar(tr("Tools"))), m_workspace(new QMainWindow) {
    setWindowIcon(QIcon(resource("icons/delegraph.png")));
    setAcceptDrops(true);
    setContextMenuPolicy(Qt::NoContextMenu);
    setStatusBar(new StatusBar(m_document));
    statusBar()->setBackgroundRole(QPalette::AlternateBase);
    statusBar()->setAutoFillBackground(true);
    m_toolBar->setMovable(false);
    m_toolBar->setIconSize({20, 20});
    m_toolBar->setContentsMargins(6, 0, 6, 4);
    makeWorkspace();
    addFileActions();
    addEditActions();
    addViewActions();
    addTargetChooser();
    addCalibrationChooser();
    addSearch();
    addRunActions();
    m_welcome = new WelcomePage(resource("examples"), *m_open, addLessonActions(resource("lessons").toStdString()));
    addHelpActions();

    m_pages->addWidget(m_welcome);
    m_pages->addWidget(m_workspace);
    auto* centre = new QWidget;
    auto* layout = new QVBoxLayout(centre);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addWidget(new Banner(m_document));
    layout->addWidget(m_pages, 1);
    setCentralWidget(centre);
    resize(1340, 720);

    connect(m_welcome, &WelcomePage::exampleChosen, this,
            [this](const QString& path) { openFile(path.toStdString(), /*savesBack=*/false); });
    connect(m_welcome, &WelcomePage::recentChosen, this, [this](const QString& path) { openFile(path.toStdString()); });
    connect(&m_project, &ProjectFile::recoverable, this, &MainWindow::offerRecovery);
    connect(&m_project, &ProjectFile::used, this, &MainWindow::rememberFile);
    connect(&m_document.undoStack(), &QUndoStack::cleanChanged, this,
            [this] { setWindowModified(m_project.hasUnsavedChanges()); });
    connect(m_compare, &ComparePage::otherModelWanted, this, [this] {
        ask(tr("Compare with"), QFileDialog::ExistingFile,
            tr("PyTorch or TFLite models (*.pt2 *.tflite);;All files (*)"),
            [this](const Path& path) { m_compare->compareWith(path); });
    });
    connect(&m_document, &Document::modelChanged, this, [this] { showWorkspace(true); });
    connect(&m_document, &Document::closed, this, [this] { showWorkspace(false); });
    connect(&m_document, &Document::progressed, this, &MainWindow::enableCommands);
    showWorkspace(false);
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

bool MainWindow::isSettled() const {
    const auto isBusy = [](const Canvas* canvas) { return canvas->isLayingOut() || canvas->isGliding(); };
    return !m_document.runningJob() && std::ranges::none_of(findChildren<Canvas*>(), isBusy) &&
           m_compare->isSettled() && m_lesson->isSettled() && findChild<RangeCloseUp*>()->isSettled();
}

void MainWindow::showWorkspace(bool shown) {
    setWindowTitle((shown ? qt(printable(m_document.model()->path.filename().string())) + "[*] – " : "") + "Delegraph");
    m_toolBar->setVisible(shown);
    statusBar()->setVisible(shown);
    m_pages->setCurrentIndex(shown ? 1 : 0);
    if (shown) m_canvas->setFocus();
    else m_welcome->setRecent(preferences().value("recent").toStringList());
}

void MainWindow::setAppearance(Appearance appearance) {
    useAppearance(appearance);
    // The widgets hear of a new palette through an event.
    QCoreApplication::sendPostedEvents(nullptr, QEvent::ApplicationPaletteChange);
    m_document.refreshViews();
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    if (event->mimeData()->urls().value(0).isLocalFile()) event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event) {
    openFile(event->mimeData()->urls().value(0).toLocalFile().toStdString());
}

} // namespace dg
