// The tool bar, and the menus for editing, searching and running.
#include "app/desktop/main_window.h"

#include "engine/containers/npy.h"
#include "engine/support/text.h"
#include "views/look/glossary.h"
#include "views/look/preferences.h"
#include "views/look/resources.h"
#include "views/look/symbols.h"
#include "views/panels/graph_pages.h"
#include "views/panels/result_table.h"
#include "views/panels/result_tabs.h"

#include <QClipboard>
#include <QComboBox>
#include <QGuiApplication>
#include <QInputDialog>
#include <QLabel>
#include <QLineEdit>
#include <QMenuBar>
#include <QProcess>
#include <QPushButton>
#include <QTextBrowser>
#include <QToolBar>
#include <QToolButton>

namespace dg {
namespace {

/// With those that a cure has held out.
QString samplesText(const Compilation& compilation, const Step& calibrated) {
    const size_t heldOut = compilation.calibrationSamples().leftOut.size();
    return qt(heldOut == 0 ? calibrated.outcome : counted(calibrated.state.statistics->samples + heldOut, "sample"));
}

QString arrayFiles() {
    return MainWindow::tr("Samples (*.npy *.npz *.pt *.bin *.png *.jpg *.jpeg *.wav *.flac);;All files (*)");
}

} // namespace

QAction* MainWindow::addCommand(QMenu* menu, const char* name, const QString& text, const QKeySequence& shortcut,
                                Needs needs, const std::function<void()>& run) {
    QAction* action = menu->addAction(text, shortcut, this, run);
    action->setObjectName(name);
    m_commands.emplace_back(action, needs);
    return action;
}

void MainWindow::enableCommands() {
    // While a change is being compiled, the compilation on show is not the recipe's.
    Needs met = m_document.model() ? Needs::Model : Needs::Nothing;
    if (m_document.isUpToDate()) met = m_document.runs().accuracy() ? Needs::Simulation : Needs::Compilation;
    for (const auto& [action, needs] : m_commands) action->setEnabled(needs <= met);
}

void MainWindow::ask(const QString& title, QFileDialog::FileMode mode, const QString& filter,
                     const std::function<void(const Path&)>& chosen, const QString& suffix) {
    const QFileInfo model(m_document.model() ? qt(m_document.model()->path.string()) : QString());
    const bool isUsersOwn = m_document.model() && !model.absoluteFilePath().startsWith(resource(""));
    auto* dialog = new QFileDialog(this, title, isUsersOwn ? model.path() : QString(), filter);
    if (!suffix.isEmpty() && m_document.model()) dialog->selectFile(model.completeBaseName() + "." + suffix);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setFileMode(mode);
    dialog->setDefaultSuffix(suffix);
    if (!suffix.isEmpty()) dialog->setAcceptMode(QFileDialog::AcceptSave);
    connect(dialog, &QFileDialog::fileSelected, this, [chosen](const QString& path) { chosen(path.toStdString()); });
    dialog->open();
}

void MainWindow::addEditActions() {
    QMenu* menu = menuBar()->addMenu(tr("&Edit"));
    QAction *undo = m_document.undoStack().createUndoAction(this),
            *redo = m_document.undoStack().createRedoAction(this);
    undo->setShortcut(QKeySequence::Undo);
    redo->setShortcuts(QKeySequence::Redo);
    undo->setIcon(symbolIcon("undo"));
    redo->setIcon(symbolIcon("redo"));
    menu->addActions({undo, redo});
    m_toolBar->addActions({undo, redo});
    menu->addSeparator();
    addCopyActions(menu);
    menu->addSeparator();
    menu->addActions(m_pins.all() + m_pins.cuts());
    menu->addMenu(m_cures);
    m_canvas->addActions(m_pins.all() + m_pins.cuts());
    m_canvas->addAction(m_cures->menuAction());
    m_canvas->setContextMenuPolicy(Qt::ActionsContextMenu);
}

void MainWindow::addCopyActions(QMenu* menu) {
    m_canvas->addAction(addCommand(menu, "copy", tr("Cop&y"), QKeySequence::Copy, Needs::Model, [this] {
        const auto* table = qobject_cast<ResultTable*>(focusWidget());
        if (table) QGuiApplication::clipboard()->setText(table->asText());
        else QGuiApplication::clipboard()->setText(findChild<QTextBrowser*>("inspector")->toPlainText());
    }));
    m_canvas->addAction(addCommand(menu, "copyPicture", tr("Copy the Picture"), tr("Ctrl+Shift+C"), Needs::Model,
                                   [this] { QGuiApplication::clipboard()->setImage(m_canvas->picture()); }));
}

void MainWindow::addTargetChooser() {
    auto* file = new QLabel;
    file->setTextFormat(Qt::PlainText);
    file->setFont(weighted(font(), QFont::DemiBold, 1.1));
    file->setContentsMargins(6, 0, 10, 0);
    connect(&m_document, &Document::modelChanged, file, [=, this] {
        file->setText(file->fontMetrics().elidedText(qt(printable(m_document.model()->path.filename().string())),
                                                     Qt::ElideMiddle, 320));
    });
    m_toolBar->addWidget(file);
    auto* list = new QComboBox;
    list->setObjectName("target");
    list->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    list->setMaxVisibleItems(30);
    for (const Target& target : listedTargets()) {
        list->addItem(qt(target.name));
        list->setItemData(list->count() - 1, qt(target.title), Qt::ToolTipRole);
    }
    connect(list, &QComboBox::textActivated, this, [this](const QString& name) {
        m_document.setRecipe(retargeted(m_document.recipe(), name.toStdString()), tr("Choose %1").arg(name));
    });
    connect(&m_document, &Document::recipeChanged, list, [this, list] {
        const auto target = attempt([&] { return findTarget(m_document.recipe().target); });
        if (target && list->findText(qt(target->name)) < 0) list->addItem(qt(target->name));
        list->setEnabled(!m_document.model() || !m_document.model()->isArtifact);
        list->setCurrentIndex(target && list->isEnabled() ? list->findText(qt(target->name)) : -1);
    });
    list->setAccessibleName(tr("Target"));
    list->setToolTip(tr("The chip to compile for"));
    m_toolBar->addWidget(list);
}

void MainWindow::choosePath(Path Recipe::* which, bool isFolder) {
    const QString samples = which == &Recipe::calibration ? tr("Calibration samples") : tr("Evaluation samples");
    ask(which == &Recipe::labels ? tr("Labels") : samples,
        isFolder ? QFileDialog::Directory : QFileDialog::ExistingFile, isFolder ? QString() : arrayFiles(),
        [=, this](const Path& path) { m_document.setPath(which, path); });
}

void MainWindow::addCalibrationChooser() {
    auto* button = new QPushButton;
    auto* menu = new QMenu(button);
    addCommand(menu, "calibrateOnFile", tr("Samples from a &File…"), {}, Needs::Model,
               [this] { choosePath(&Recipe::calibration, /*isFolder=*/false); });
    addCommand(menu, "calibrateOnFolder", tr("Samples from a F&older…"), {}, Needs::Model,
               [this] { choosePath(&Recipe::calibration, /*isFolder=*/true); });
    addCommand(menu, "calibrateOnExample", tr("The Model's &Example Input"), {}, Needs::Model,
               [this] { m_document.calibrateOnExample(); });
    button->setObjectName("calibration");
    button->setMenu(menu);
    button->setToolTip(meaningOf("Calibration"));
    connect(&m_document, &Document::compilationChanged, button, [this, button] {
        const CompilationPtr& compilation = m_document.compilation();
        const Step* step = compilation ? compilation->step(StepKind::Calibrate) : nullptr;
        QString text = m_document.model()->exampleInputs.empty() ? tr("noise") : tr("example input");
        if (!calibrationOf(m_document.recipe(), m_document.model()->path).empty())
            text = step ? samplesText(*compilation, *step) : tr("samples");
        button->setText(tr("Calibration: %1")
                            .arg((compilation && !step) || m_document.model()->isArtifact ? tr("not needed") : text));
    });
    m_toolBar->addWidget(button);
}

void MainWindow::addSearch() {
    auto* field = new QLineEdit;
    field->setObjectName("search");
    field->setAccessibleName(tr("Find a layer"));
    field->setPlaceholderText(tr("Find a layer"));
    field->addAction(symbolIcon("search"), QLineEdit::LeadingPosition);
    field->setToolTip(tr("A name, op, module, shape or reason; cpu or npu; or a chain such as permute > view"));
    field->setClearButtonEnabled(true);
    field->setMaximumWidth(240);
    auto* count = new QLabel;
    count->setObjectName("matches");
    count->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    count->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    connect(field, &QLineEdit::textChanged, m_canvas, &Canvas::setSearch);
    connect(field, &QLineEdit::returnPressed, this, [this] { m_canvas->showMatch(1); });
    connect(m_canvas, &Canvas::matchesChanged, count,
            [=](int found) { count->setText(field->text().isEmpty() ? "" : tr("%1 found").arg(found)); });
    m_toolBar->addWidget(count);
    m_toolBar->addWidget(field);

    QMenu* menu = menuBar()->addMenu(tr("&Search"));
    addCommand(menu, "find", tr("&Find"), QKeySequence::Find, Needs::Model, [field] {
        field->setFocus();
        field->selectAll();
    });
    addCommand(menu, "findNext", tr("Find &Next"), tr("F3"), Needs::Model, [this] { m_canvas->showMatch(1); });
    addCommand(menu, "findPrevious", tr("Find &Previous"), tr("Shift+F3"), Needs::Model,
               [this] { m_canvas->showMatch(-1); });
}

void MainWindow::addVendorActions(QMenu* menu) {
    const auto useFlags = [this](const QString& program, const QString& line) {
        std::vector<std::string>& flags = m_document.toolSettings.flags[program.toStdString()];
        flags.clear();
        for (const QString& flag : QProcess::splitCommand(line)) flags.push_back(flag.toStdString());
    };
    const QSettings stored = preferences();
    for (const QString& key : stored.allKeys()) {
        const QString program = key.section('/', 1);
        const QString value = stored.value(key).toString();
        if (key.startsWith("tools/")) m_document.toolSettings.paths[program.toStdString()] = value.toStdString();
        if (key.startsWith("flags/")) useFlags(program, value);
    }

    QAction* run = addCommand(menu, "runVendorTool", {}, tr("Ctrl+R"), Needs::Compilation,
                              [this] { m_document.costs().runVendorTool(); });
    QAction* locate = addCommand(menu, "locateVendorTool", {}, {}, Needs::Compilation, [=, this] {
        const std::string program = m_document.compilation()->flow.vendorTool->program;
        ask(tr("Locate %1").arg(qt(program)), QFileDialog::ExistingFile, {}, [=, this](const Path& path) {
            m_document.toolSettings.paths[program] = path;
            preferences().setValue("tools/" + qt(program), qt(path.string()));
            m_document.costs().restart();
        });
    });
    QAction* flags = addCommand(menu, "vendorFlags", {}, {}, Needs::Compilation, [=, this] {
        const QString program = qt(m_document.compilation()->flow.vendorTool->program);
        auto* dialog = new QInputDialog(this);
        dialog->setAttribute(Qt::WA_DeleteOnClose);
        dialog->setWindowTitle(tr("Flags for %1").arg(program));
        dialog->setLabelText(tr("These follow Delegraph's own. They stay on this computer, and not in the project."));
        dialog->setTextValue(preferences().value("flags/" + program).toString());
        connect(dialog, &QInputDialog::textValueSelected, this, [=, this](const QString& line) {
            useFlags(program, line);
            preferences().setValue("flags/" + program, line);
            m_document.costs().restart();
        });
        dialog->open();
    });
    const auto follow = [=, this] {
        const CompilationPtr& compilation = m_document.compilation();
        const QString program =
            compilation && compilation->flow.vendorTool ? qt(compilation->flow.vendorTool->program) : "";
        run->setText(tr("&Run %1").arg(program));
        locate->setText(tr("Lo&cate %1…").arg(program));
        flags->setText(tr("Fla&gs for %1…").arg(program));
        for (QAction* action : {run, locate, flags}) action->setVisible(!program.isEmpty());
    };
    connect(&m_document, &Document::compilationChanged, this, follow);
    follow();
}

void MainWindow::chooseEtdump() {
    ask(tr("Times from a board"), QFileDialog::ExistingFile, tr("ETDumps (*.etdp *.etdump *.bin);;All files (*)"),
        [this](const Path& path) { m_document.costs().openEtdump({path}); });
}

void MainWindow::addRunActions() {
    QMenu* menu = menuBar()->addMenu(tr("&Run"));
    QAction* simulate = addCommand(menu, "simulate", tr("&Simulate"), tr("Ctrl+Return"), Needs::Compilation,
                                   [this] { m_document.runs().simulate({}); });
    simulate->setToolTip(
        tr("Run the exported program on the samples of the Data tab, and compare it with the float model"));
    addCommand(menu, "simulateOnFile", tr("Simulate on a &File…"), {}, Needs::Compilation, [this] {
        ask(tr("Input to simulate"), QFileDialog::ExistingFile, arrayFiles(),
            [this](const Path& path) { m_document.runs().simulate(path); });
    });
    addCommand(menu, "saveOutputs", tr("Save Simulated &Outputs…"), {}, Needs::Simulation, [this] {
        ask(
            tr("Save the outputs"), QFileDialog::AnyFile, tr("NumPy archives (*.npz)"),
            [this, outputs = m_document.runs().accuracy()->firstOutputs](const Path& path) {
                m_document.writer().save(path, writeNpz(asOutputs(outputs)));
            },
            "npz");
    });
    addCommand(menu, "runAsStored", tr("Run as Store&d…"), {}, Needs::Model, [this] {
        ask(tr("Input to run"), QFileDialog::ExistingFile, arrayFiles(), [this](const Path& input) {
            ask(
                tr("Save the outputs"), QFileDialog::AnyFile, tr("NumPy archives (*.npz)"),
                [=, this](const Path& output) { m_document.writer().runAndSave(input, output); }, "npz");
        });
    });
    menu->addSeparator();
    QAction* tune = addCommand(menu, "tune", tr("T&une…"), tr("Ctrl+T"), Needs::Compilation, [this] {
        // The plot needs the room.
        m_details->hide();
        findChild<GraphPages*>()->showTune();
    });
    tune->setToolTip(tr("Search for a recipe that meets your goals"));
    addCommand(menu, "cureWholeModel", tr("Cure the &Model"), {}, Needs::Compilation,
               [this] { m_document.cureModel(); });
    addCommand(menu, "findSensitiveLayers", tr("Find Sensitive &Layers"), {}, Needs::Compilation,
               [this] { m_document.runs().findSensitiveLayers(); });
    addCommand(menu, "bisect", tr("&Bisect the Steps"), {}, Needs::Compilation, [this] { m_document.runs().bisect(); });
    menu->addSeparator();
    addVendorActions(menu);
    addCommand(menu, "openEtdump", tr("Open an E&TDump…"), {}, Needs::Compilation, [this] { chooseEtdump(); });
    QAction *details = m_details->toggleViewAction(), *exportFiles = addExportActions(menu);
    details->setToolTip(tr("Show or hide the tables of accuracy, time and memory"));
    for (QAction* action : {details, simulate, tune, exportFiles}) {
        m_toolBar->addAction(action);
        qobject_cast<QToolButton*>(m_toolBar->widgetForAction(action))->setAutoRaise(false);
    }
    setPrimary(*m_toolBar->widgetForAction(exportFiles));
}

} // namespace dg
