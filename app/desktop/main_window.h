#pragma once

#include "views/canvas/canvas.h"
#include "views/document/project_file.h"
#include "views/look/style.h"
#include "views/panels/compare_page.h"
#include "views/panels/cure_menu.h"
#include "views/panels/lesson_panel.h"
#include "views/panels/pin_actions.h"

#include <QFileDialog>
#include <QMainWindow>

class QStackedWidget;
class QToolBar;

// The window: its panels, menus and dialogs, around one document.
namespace dg {

class PanelDock;
class ResultTabs;
class WelcomePage;

class MainWindow : public QMainWindow {
    Q_OBJECT
public:
    MainWindow();
    ~MainWindow() override;

    Document& document() { return m_document; }
    ProjectFile& project() { return m_project; }
    void openLesson(const Path& path);
    /// Whether all work is done and drawn.
    bool isSettled() const;
    /// As it was when the window was last closed.
    void restoreLayout();
    void setAppearance(Appearance appearance);

protected:
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;
    void closeEvent(QCloseEvent* event) override;

private:
    void makeWorkspace();
    void addAnswersDock();
    void addSideDock();
    /// Or else the welcome page.
    void showWorkspace(bool shown);
    void makeRoomForLesson(bool isActive);
    void resetLayout();
    void saveLayout();
    void addRecentMenu(QMenu* menu);
    void rememberFile(const Path& file);
    void addCopyActions(QMenu* menu);
    void addFoldingActions(QMenu* menu);
    void addLookActions(QMenu* menu);
    void addHelpActions();
    void showPalette();
    void showShortcuts();
    void addFileActions();
    void addMethodMenu(QMenu* menu);
    /// Pictures, reports and scripts.
    void addDocumentExports(QMenu* menu);
    void addEditActions();
    void addViewActions();
    void addTargetChooser();
    void addCalibrationChooser();
    void chooseEtdump();
    void addSearch();
    void addRunActions();
    /// Gives the bundled lessons' actions.
    QList<QAction*> addLessonActions(const Path& folder);
    void showPanelsOf(const LessonScene& scene);
    void showManual(const QString& page);
    void choosePath(Path Recipe::* which, bool isFolder);
    void addVendorActions(QMenu* menu);
    /// Gives the one that exports.
    QAction* addExportActions(QMenu* menu);
    /// A quantized export needs samples, or the user's word that the example input will do.
    void afterOfferingSamples(const std::function<void()>& proceed);
    void offerCures(const Path& folder, ExportSettings settings, const Answer& right);
    /// Unless what is being written fails, since the user should then see why.
    void closeOnceWritten();

    enum class Needs { Nothing, Model, Compilation, Simulation };
    QAction* addCommand(QMenu* menu, const char* name, const QString& text, const QKeySequence& shortcut, Needs needs,
                        const std::function<void()>& run);
    void enableCommands();
    /// Asks for a path, without blocking. A `suffix` makes it a dialog for saving.
    void ask(const QString& title, QFileDialog::FileMode mode, const QString& filter,
             const std::function<void(const Path&)>& chosen, const QString& suffix = {});
    /// A model, a project, a recipe or a lesson.
    void openFile(const Path& path, bool savesBack = true);
    void saveProject(bool asksForName, const std::function<void()>& then = nullptr);
    void afterOfferingToSave(const std::function<void()>& proceed);
    void offerRecovery(const Recipe& unsaved);
    void exportPicture(const Path& path);

    Document m_document;
    ProjectFile m_project;
    PinActions m_pins;
    CureMenu* m_cures;
    Canvas* m_canvas;
    ComparePage* m_compare;
    LessonPanel* m_lesson;
    QStackedWidget* m_pages;
    QToolBar* m_toolBar;
    WelcomePage* m_welcome = nullptr;
    /// It holds the docks, so that they come and go with the model.
    QMainWindow* m_workspace;
    QDockWidget* m_answers = nullptr;
    PanelDock *m_steps = nullptr, *m_lessonDock = nullptr, *m_side = nullptr;
    ResultTabs* m_details = nullptr;
    QByteArray m_firstLayout;
    QAction* m_open = nullptr;
    /// Lives while the window waits to close.
    std::unique_ptr<QObject> m_closing;
    std::vector<std::pair<QAction*, Needs>> m_commands;
};

} // namespace dg
