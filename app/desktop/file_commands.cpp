// The menus that open and write files: models, projects, and exports for people.

#include "app/desktop/main_window.h"
#include "engine/report/accuracy_reports.h"
#include "engine/report/documents.h"
#include "engine/support/text.h"
#include "views/look/preferences.h"
#include "views/look/resources.h"
#include "views/look/symbols.h"

#include <QBuffer>
#include <QCloseEvent>
#include <QMenuBar>
#include <QMessageBox>
#include <QToolBar>

namespace dg {
namespace {

QString projectFiles() { return MainWindow::tr("Projects and recipes (*.json);;All files (*)"); }

/// Without blocking.
void askUser(QWidget* window, const QString& text, QMessageBox::StandardButtons buttons,
             const std::function<void(int)>& answered) {
    auto* box = new QMessageBox(QMessageBox::Question, "Delegraph", text, buttons, window);
    box->setTextFormat(Qt::PlainText);
    box->setAttribute(Qt::WA_DeleteOnClose);
    QObject::connect(box, &QMessageBox::finished, window, answered);
    box->open();
}

} // namespace

void MainWindow::openFile(const Path& path, bool savesBack) {
    if (isLessonFile(path)) return openLesson(path);
    // Pins and samples belong to one model; the target and its options are what the user works with.
    const Recipe& current = m_document.recipe();
    const auto project =
        isProjectFile(path) ? readProject(path) : Project{path, {.target = current.target, .options = current.options}};
    if (!project) return m_document.announce(project.error());
    if (!project->model.empty())
        return afterOfferingToSave(
            [=, this] { m_project.open(*project, isProjectFile(path) && savesBack ? path : Path()); });
    if (m_document.model()) m_document.setRecipe(project->recipe, tr("Load Recipe"));
    else m_document.announce(Message::Kind::Error, tr("This recipe names no model. Open the model first."));
}

void MainWindow::saveProject(bool asksForName, const std::function<void()>& then) {
    const auto saveTo = [this, then](const Path& path) {
        if (m_project.save(path) && then) then();
    };
    if (asksForName || m_project.path().empty())
        ask(tr("Save the project"), QFileDialog::AnyFile, projectFiles(), saveTo, "json");
    else saveTo(Path(m_project.path()));
}

void MainWindow::afterOfferingToSave(const std::function<void()>& proceed) {
    if (!m_project.hasUnsavedChanges()) return proceed();
    askUser(this, tr("Save the changes to this model's recipe?"),
            QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel, [=, this](int answer) {
                if (answer == QMessageBox::Save) saveProject(/*asksForName=*/false, proceed);
                if (answer == QMessageBox::Discard) proceed();
            });
}

void MainWindow::closeEvent(QCloseEvent* event) {
    if (m_document.writer().isWriting()) {
        event->ignore();
        return closeOnceWritten();
    }
    if (!m_project.hasUnsavedChanges()) return saveLayout();
    event->ignore();
    afterOfferingToSave([this] {
        m_document.undoStack().setClean();
        m_project.discardUnsavedChanges();
        close();
    });
}

void MainWindow::offerRecovery(const Recipe& unsaved) {
    if (unsaved == m_document.recipe()) return;
    askUser(this, tr("Changes to this model's recipe were not saved last time. Restore them?"),
            QMessageBox::Yes | QMessageBox::Discard, [=, this](int answer) {
                if (answer == QMessageBox::Yes) m_document.setRecipe(unsaved, tr("Restore"));
                if (answer == QMessageBox::Discard) m_project.discardUnsavedChanges();
            });
}

void MainWindow::exportPicture(const Path& path) {
    const std::string extension = lowercase(path.extension().string());
    if (extension == ".png") {
        QBuffer png;
        m_canvas->picture().save(&png, "PNG");
        m_document.writer().save(path, asBytes({png.data().data(), static_cast<size_t>(png.size())}));
    } else if (extension == ".svg" || extension == ".dot") {
        m_document.writer().saveWhenMade(path, [extension, diagram = m_document.browser().diagram(),
                                                session = m_document.session()](const Job& job) {
            return extension == ".svg" ? session->svgOf(*diagram, job) : diagramDot(*diagram);
        });
    } else {
        m_document.announce(Message::Kind::Error, tr("The name must end in .svg, .png or .dot."));
    }
}

void MainWindow::addMethodMenu(QMenu* menu) {
    QMenu* methods = menu->addMenu(tr("&Method"));
    methods->menuAction()->setVisible(false);
    // Queued, because choosing one would otherwise delete its action while it runs.
    connect(
        &m_document, &Document::compilationChanged, methods,
        [this, methods] {
            if (!m_document.model()) return;
            const Model& model = *m_document.model();
            const std::vector<std::string>& names = m_document.session()->module().methods();
            methods->clear();
            methods->menuAction()->setVisible(names.size() > 1);
            for (const std::string& name : names) {
                QAction* action = methods->addAction(qt(printable(name)).replace('&', "&&"), this, [this, name] {
                    Recipe recipe = m_document.recipe();
                    recipe.method = name;
                    if (m_document.model()->isArtifact) m_document.open(m_document.model()->path, recipe);
                    else m_document.setRecipe(recipe, tr("Choose %1").arg(qt(printable(name))));
                });
                action->setObjectName(qt("method:" + name));
                action->setCheckable(true);
                action->setChecked(name == model.method);
            }
        },
        Qt::QueuedConnection);
}

void MainWindow::addDocumentExports(QMenu* menu) {
    const auto addExport = [&](const char* name, const QString& text, Needs needs, const QString& filter,
                               const char* suffix, const std::function<void(const Path&)>& write) {
        addCommand(menu, name, text + "…", {}, needs,
                   [=, this] { ask(QString(text).remove('&'), QFileDialog::AnyFile, filter, write, suffix); });
    };
    addExport("exportPicture", tr("Export &Graph"), Needs::Model, tr("SVG, PNG or DOT (*.svg *.png *.dot)"), "svg",
              [this](const Path& path) { exportPicture(path); });
    addExport("exportReport", tr("Export R&eport"), Needs::Compilation, tr("Web pages (*.html)"), "html",
              [this](const Path& path) {
                  m_document.writer().saveWhenMade(
                      path, [session = m_document.session(), vendor = m_document.costs().vendorRun()](const Job& job) {
                          return session->htmlReport(vendor, {}, job);
                      });
              });
    addExport("exportAccuracy", tr("Export Acc&uracy"), Needs::Simulation, tr("Tables (*.csv)"), "csv",
              [this](const Path& path) {
                  if (const auto& accuracy = m_document.runs().accuracy())
                      m_document.writer().save(path, asBytes(accuracyCsv(*m_document.compilation(), *accuracy)));
              });
    addExport("exportScript", tr("Export &Python Script"), Needs::Compilation, tr("Python scripts (*.py)"), "py",
              [this](const Path& path) { m_document.writer().exportForPyTorch(path, &Session::scriptTo); });
    addExport("exportRewritten", tr("Export the Re&written Model"), Needs::Compilation, tr("PyTorch exports (*.pt2)"),
              "pt2", [this](const Path& path) { m_document.writer().exportForPyTorch(path, &Session::rewriteTo); });
}

void MainWindow::rememberFile(const Path& file) {
    constexpr int kRemembered = 10;
    const QString path = QFileInfo(qt(file.string())).absoluteFilePath();
    if (path.startsWith(resource(""))) return;
    QStringList recent = preferences().value("recent").toStringList();
    recent.removeAll(path);
    recent.prepend(path);
    preferences().setValue("recent", recent.mid(0, kRemembered));
}

void MainWindow::addRecentMenu(QMenu* menu) {
    QMenu* recent = menu->addMenu(tr("Open Rece&nt"));
    recent->setObjectName("recentFiles");
    connect(menu, &QMenu::aboutToShow, this, [this, recent] {
        recent->clear();
        for (const QString& file : preferences().value("recent").toStringList())
            recent->addAction(QString(file).replace('&', "&&"), this, [this, file] { openFile(file.toStdString()); });
        recent->setEnabled(!recent->isEmpty());
    });
}

void MainWindow::addFileActions() {
    QMenu* menu = menuBar()->addMenu(tr("&File"));
    m_open = addCommand(menu, "open", tr("&Open…"), QKeySequence::Open, Needs::Nothing, [this] {
        ask(tr("Open a model or a project"), QFileDialog::ExistingFile,
            tr("Models and projects (*.pt2 *.json *.pte *.bpte *.ptd *.tflite *.tosa *.vgf);;All files (*)"),
            [this](const Path& path) { openFile(path); });
    });
    m_open->setIcon(symbolIcon("open"));
    addRecentMenu(menu);
    addCommand(menu, "reload", tr("&Reload"), QKeySequence::Refresh, Needs::Model, [this] { m_document.reload(); });
    addMethodMenu(menu);
    menu->addSeparator();
    addCommand(menu, "loadRecipe", tr("&Load Recipe…"), {}, Needs::Model, [this] {
        ask(tr("Load a recipe"), QFileDialog::ExistingFile, projectFiles(), [this](const Path& path) {
            if (const auto recipe = readRecipe(path)) m_document.setRecipe(*recipe, tr("Load Recipe"));
            else m_document.announce(recipe.error());
        });
    });
    addCommand(menu, "saveProject", tr("&Save Project"), QKeySequence::Save, Needs::Model,
               [this] { saveProject(/*asksForName=*/false); });
    addCommand(menu, "saveProjectAs", tr("Save Project &As…"), tr("Ctrl+Shift+S"), Needs::Model,
               [this] { saveProject(/*asksForName=*/true); });
    menu->addSeparator();

    addDocumentExports(menu);
    menu->addSeparator();
    addCommand(menu, "close", tr("&Close"), tr("Ctrl+W"), Needs::Model, [this] {
        if (m_document.writer().isWriting())
            return m_document.announce(Message::Kind::Note, tr("Files are still being written."));
        afterOfferingToSave([this] { m_document.close(); });
    });
    addCommand(menu, "quit", tr("&Quit"), tr("Ctrl+Q"), Needs::Nothing, [this] { close(); });
    m_toolBar->addAction(m_open);
}

} // namespace dg
