// The View menu.

#include "app/desktop/main_window.h"
#include "views/look/preferences.h"
#include "views/panels/result_tabs.h"

#include <QActionGroup>
#include <QMenuBar>

namespace dg {

void MainWindow::addViewActions() {
    QMenu* menu = menuBar()->addMenu(tr("&View"));
    const auto add = [&](const char* name, const QString& text, const QKeySequence& shortcut,
                         const std::function<void()>& run) {
        return addCommand(menu, name, text, shortcut, Needs::Model, run);
    };
    add("previousStep", tr("&Previous Step"), tr("Alt+Up"), [this] { m_document.browser().moveStep(-1); });
    add("nextStep", tr("&Next Step"), tr("Alt+Down"), [this] { m_document.browser().moveStep(1); });
    add("previousChange", tr("Previous C&hange"), tr("Shift+F8"), [this] { m_canvas->showChange(-1); });
    add("nextChange", tr("Next Ch&ange"), tr("F8"), [this] { m_canvas->showChange(1); });
    menu->addSeparator();
    add("zoomIn", tr("Zoom &In"), {}, [this] {
        m_canvas->zoomBy(1.25);
    })->setShortcuts({QKeySequence::ZoomIn, tr("Ctrl+=")});
    add("zoomOut", tr("Zoom &Out"), QKeySequence::ZoomOut, [this] { m_canvas->zoomBy(0.8); });
    add("actualSize", tr("&Reading Size"), tr("Ctrl+0"), [this] { m_canvas->zoomBy(1 / m_canvas->zoom()); });
    add("fitAll", tr("&Whole Graph"), tr("Ctrl+9"), [this] { m_canvas->fitAll(); });
    menu->addSeparator();
    m_canvas->addAction(
        add("traceInputs", tr("Trace Inpu&ts"), tr("Ctrl+["), [this] { m_canvas->trace(Diagram::Direction::Inputs); }));
    m_canvas->addAction(add("traceOutputs", tr("Trace O&utputs"), tr("Ctrl+]"),
                            [this] { m_canvas->trace(Diagram::Direction::Outputs); }));
    menu->addSeparator();
    addFoldingActions(menu);
    menu->addSeparator();
    addLookActions(menu);
}

void MainWindow::addFoldingActions(QMenu* menu) {
    StepBrowser& browser = m_document.browser();
    m_canvas->addAction(addCommand(menu, "foldAll", tr("&Fold All"), tr("Ctrl+Shift+F"), Needs::Model,
                                   [&browser] { browser.foldAll(); }));
    m_canvas->addAction(addCommand(menu, "unfoldAll", tr("Unfol&d All"), tr("Ctrl+U"), Needs::Model, [&browser] {
        Folding folding = browser.folding();
        folding.unfoldsAll = true;
        folding.opened.clear();
        browser.setFolding(folding);
    }));
    const auto addToggle = [&](const char* name, const QString& text, const QKeySequence& shortcut,
                               bool Folding::* flag) {
        QAction* action = addCommand(menu, name, text, shortcut, Needs::Model, [&browser, flag] {
            Folding folding = browser.folding();
            folding.*flag = !(folding.*flag);
            if (flag == &Folding::expandAll) folding.toggled.clear();
            browser.setFolding(folding);
        });
        action->setCheckable(true);
        connect(&browser, &StepBrowser::diagramChanged, action,
                [=, &browser] { action->setChecked(browser.folding().*flag); });
    };
    addToggle("expandClusters", tr("Open All QDQ &Clusters"), tr("Ctrl+L"), &Folding::expandAll);
    addToggle("groupByModule", tr("&Group by Module"), tr("Ctrl+G"), &Folding::byModule);
}

void MainWindow::addLookActions(QMenu* menu) {
    QAction* details = m_details->toggleViewAction();
    details->setShortcut(tr("Ctrl+D"));
    menu->addActions({m_answers->toggleViewAction(), m_steps->toggleViewAction(), m_side->toggleViewAction(), details});
    addCommand(menu, "resetLayout", tr("Reset the &Layout"), {}, Needs::Nothing, [this] { resetLayout(); });

    QMenu* look = menu->addMenu(tr("App&earance"));
    auto* appearances = new QActionGroup(look);
    for (int index = 0; const char* name : {QT_TR_NOOP("As the System"), QT_TR_NOOP("Light"), QT_TR_NOOP("Dark")}) {
        QAction* action = addCommand(look, name, tr(name), {}, Needs::Nothing, [this, index] {
            preferences().setValue("appearance", index);
            setAppearance(static_cast<Appearance>(index));
        });
        appearances->addAction(action)->setCheckable(true);
        action->setChecked(preferences().value("appearance").toInt() == index++);
    }
    look->addSeparator();
    const auto addPreference = [&](const char* name, const QString& text, const std::function<void(bool)>& use) {
        QAction* action = look->addAction(text);
        action->setObjectName(name);
        action->setCheckable(true);
        action->setChecked(preferences().value(name, true).toBool());
        use(action->isChecked());
        connect(action, &QAction::toggled, this, [=](bool on) {
            preferences().setValue(name, on);
            use(on);
        });
    };
    addPreference("foldModules", tr("&Fold Modules"), [this](bool on) { m_document.browser().setFoldsModules(on); });
    addPreference("animate", tr("&Animate Changes"), [this](bool on) { m_canvas->setGlides(on); });
}

} // namespace dg
