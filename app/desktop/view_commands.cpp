// The View menu.

#include "app/desktop/main_window.h"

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

    const auto addToggle = [&](const char* name, const QString& text, const QKeySequence& shortcut,
                               bool Folding::* flag) {
        QAction* action = add(name, text, shortcut, [this, flag] {
            Folding folding = m_document.browser().folding();
            folding.*flag = !(folding.*flag);
            if (flag == &Folding::expandAll) folding.toggled.clear();
            m_document.browser().setFolding(folding);
        });
        action->setCheckable(true);
        connect(&m_document.browser(), &StepBrowser::diagramChanged, action,
                [=, this] { action->setChecked(m_document.browser().folding().*flag); });
    };
    addToggle("expandClusters", tr("Open All QDQ &Clusters"), tr("Ctrl+L"), &Folding::expandAll);
    addToggle("groupByModule", tr("&Group by Module"), tr("Ctrl+G"), &Folding::byModule);
    QAction* minimap = add("showMinimap", tr("&Minimap"), {}, [] {});
    minimap->setCheckable(true);
    minimap->setChecked(true);
    connect(minimap, &QAction::toggled, m_canvas, &Canvas::setMinimapShown);
}

} // namespace dg
