// The Help menu, and the command palette.
#include "app/desktop/main_window.h"
#include "engine/support/text.h"
#include "views/panels/command_palette.h"
#include "views/panels/manual_view.h"
#include "views/panels/result_table.h"

#include <QCoreApplication>
#include <QMenuBar>
#include <QMessageBox>
#include <QPointer>

namespace dg {
namespace {

/// Each with its path, such as "View ▸ Zoom In".
void collectCommands(const QWidget& menu, const QString& path, std::vector<std::pair<QString, QAction*>>& commands) {
    for (QAction* action : menu.actions()) {
        if (action->isSeparator() || !action->isVisible()) continue;
        const QString text = path + action->text().remove('&');
        if (const QMenu* inner = QMenu::menuInAction(action)) collectCommands(*inner, text + " ▸ ", commands);
        else commands.emplace_back(text, action);
    }
}

} // namespace

void MainWindow::showPalette() {
    std::vector<std::pair<QString, QAction*>> commands;
    collectCommands(*menuBar(), {}, commands);
    std::vector<CommandPalette::Entry> entries;
    for (const auto& [text, action] : commands)
        if (action->isEnabled())
            entries.push_back({text + "    " + action->shortcut().toString(), [held = QPointer(action)] {
                                   if (held) held->trigger();
                               }});
    if (const ModelPtr& model = m_document.model()) {
        for (const Target& target : listedTargets())
            if (!model->isArtifact)
                entries.push_back({tr("Target: %1").arg(qt(target.name)), [this, name = target.name] {
                                       m_document.setRecipe(retargeted(m_document.recipe(), name),
                                                            tr("Choose %1").arg(qt(name)));
                                   }});
        for (const Node& node : model->graph->nodes) {
            if (!isCompute(node) || node.origins.empty()) continue;
            entries.push_back(
                {tr("Layer: %1    %2")
                     .arg(qt(printable(node.name)), qt(printable(model->graph->origin(node.origins.front()).module))),
                 [this, key = NodeKey::of(node)] { m_document.browser().select(key); }});
        }
    }
    (new CommandPalette(std::move(entries), this))->open();
}

void MainWindow::showShortcuts() {
    std::vector<std::pair<QString, QAction*>> commands;
    collectCommands(*menuBar(), {}, commands);
    Table table{{"Keys", "Command"}};
    for (const auto& [text, action] : commands)
        if (!action->shortcut().isEmpty())
            table.rows.push_back({action->shortcut().toString().toStdString(), text.toStdString()});
    table.rows.insert(
        table.rows.end(),
        {{"Arrows", "Walk the graph"}, {"Space", "Open or close a QDQ cluster"}, {"Esc", "Select nothing"}});
    auto* list = new ResultTable(m_document, "shortcutList", tr("Shortcuts"));
    list->setParent(centralWidget(), Qt::Window);
    list->setAttribute(Qt::WA_DeleteOnClose);
    list->setWindowTitle(list->accessibleName());
    list->present(table, {});
    list->resize(480, 640);
    list->show();
}

void MainWindow::showManual(const QString& page) { (new ManualView(page, this))->show(); }

void MainWindow::addHelpActions() {
    QMenu* menu = menuBar()->addMenu(tr("&Help"));
    addCommand(menu, "palette", tr("Find a &Command or a Layer…"), tr("Ctrl+P"), Needs::Nothing,
               [this] { showPalette(); });
    menu->addSeparator();
    addCommand(menu, "manual", tr("&Manual"), tr("F1"), Needs::Nothing, [this] { showManual("docs/README.md"); });
    addCommand(menu, "glossary", tr("&Glossary"), {}, Needs::Nothing, [this] { showManual("docs/glossary.md"); });
    addCommand(menu, "shortcuts", tr("&Shortcuts"), {}, Needs::Nothing, [this] { showShortcuts(); });
    addCommand(menu, "about", tr("&About Delegraph"), {}, Needs::Nothing, [this] {
        auto* box = new QMessageBox(QMessageBox::NoIcon, tr("About Delegraph"),
                                    tr("Delegraph %1\nShows what a PyTorch model does on a small NPU.\n\nUnder the "
                                       "Apache License 2.0. Built with Qt %2.")
                                        .arg(QCoreApplication::applicationVersion(), qVersion()),
                                    QMessageBox::Close, this);
        box->setIconPixmap(windowIcon().pixmap(64));
        box->setAttribute(Qt::WA_DeleteOnClose);
        box->open();
    });
}

} // namespace dg
